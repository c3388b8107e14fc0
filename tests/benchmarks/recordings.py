"""Large perf.data files, made once and kept in the test cache."""

import struct

from tests.support.needs import REPOSITORY
from tests.support.programs import build, run

WORKLOAD = REPOSITORY / "tests" / "benchmarks" / "workload.cc"
FLAGS = ["-gdwarf-5", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-ipa-icf"]
PERIOD_NS = 20_000


def million_samples(folder, name="1m", depth=16, routes=1000):
    data = folder / f"{name}.data"
    if not data.exists():
        binary = build(WORKLOAD, folder / f"{name}-workload", *FLAGS, f"-DDEPTH={depth}")
        options = ["-q", "-N", "-e", "cpu-clock:u", "-c", PERIOD_NS, "-g", "-m", 4096, "-o", data]
        run("perf", "record", *options, binary, 10**6 * PERIOD_NS / 1e9 * 1.05, 4, routes)
    return data


def distinct_stacks(folder):
    return million_samples(folder, "distinct", depth=20, routes=10**12)


def repeated(data, times):
    """The same records several times over, with the feature sections moved along."""
    target = data.with_name(f"{data.stem}-x{times}.data")
    if not target.exists():
        contents = data.read_bytes()
        start, size = struct.unpack_from("<QQ", contents, 40)
        table_end = start + size + 16 * int.from_bytes(contents[72:104], "little").bit_count()
        with target.open("wb") as file:
            file.write(contents[:48] + struct.pack("<Q", size * times) + contents[56:start])
            file.writelines([contents[start : start + size]] * times)
            for offset, length in struct.iter_unpack("<QQ", contents[start + size : table_end]):
                file.write(struct.pack("<QQ", offset + size * (times - 1), length))
            file.write(contents[table_end:])
    return target
