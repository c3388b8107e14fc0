"""Files that are small but huge in effect, and files that are huge, under a cap on memory."""

import gzip
import io
import json
import os
import re
import struct
import zipfile
import zlib

import flatbuffers
import pytest
import zstandard
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from profkit.errors import InputError
from profkit.readers.format import MAX_STACK_DEPTH
from profkit.runs.results import read_reported
from tests.fuzz import SEEDS
from tests.support.capped import capped_process, render
from tests.support.cli import warning_codes
from tests.support.perfdata import comm, fork, mmap, perf_data, record, sample
from tests.support.runtimes import load_text
from tests.support.traces import trace

MIB = 1 << 20
CHROME = b'{"traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 1, "args": '


@pytest.fixture(scope="module")
def capped():
    with capped_process() as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def test_the_cap_holds(capped):
    with pytest.raises(MemoryError):
        capped(bytes, 1 << 30)


def gzipped(head, block, times):
    """Members of a gzip file add up, so this never has to compress it all."""
    return gzip.compress(head) + gzip.compress(block) * times


def zstd_perf_data(records, times):
    frame = zstandard.compress(records * (8 * MIB // len(records)))
    return perf_data([record(81, frame)] * times)


def packed_trace(**packet):
    return protos.Trace(packet=[packet]).SerializeToString()


def deflated_zeros(mebibytes):
    packer = zlib.compressobj()
    first, later = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + later * (mebibytes - 1)


def stack_trace(depth, inlined=0):
    symbols = f'path: "/a" address_symbols {{ address: 4 {"lines {} " * inlined} }}'
    frames = """mapping_paths { iid: 1 str: "a" } mappings { iid: 1 path_string_ids: 1 }
        frames { iid: 1 mapping_id: 1 rel_pc: 4 }"""
    stacks = f"interned_data {{ {frames} callstacks {{ iid: 1 frame_ids: {[1] * depth} }} }}"
    return trace(
        f"perf_sample {{ tid: 1 callstack_iid: 1 }} {stacks}", f"module_symbols {{ {symbols} }}"
    )


def aliased_flatbuffer(identifier, fields, count):
    """Tables nested by `fields`, in which every list holds one table `count` times."""
    builder, inner = flatbuffers.Builder(), None
    for field in (None, *reversed(fields)):
        if inner:
            builder.StartVector(4, count, 4)
            for _ in range(count):
                builder.PrependUOffsetTRelative(inner)
            items = builder.EndVector()
        builder.StartObject(8)
        if inner:
            builder.PrependUOffsetTRelativeSlot(field, items, 0)
        inner = builder.EndObject()
    (builder.FinishSizePrefixed if identifier == b"ED00" else builder.Finish)(inner, identifier)
    return bytes(builder.Output())


def chrome(events):
    return json.dumps([{"ph": "X", "name": "a", "pid": 1} | each for each in events]).encode()


def metric_lines(values):
    return b"".join(b'{"profkit_metric": "m", "value": %r}\n' % value for value in values)


REFUSED = {
    "gzipped zeros": (lambda: gzipped(b"", bytes(MIB), 40_000), "no known format"),
    "gzipped text": (lambda: gzipped(b"a;b 1\n", b"\n" * MIB, 40_000), "limit of 1 GiB"),
    "zstd samples": (lambda: zstd_perf_data(sample(1), 4000), "1,024 times its size"),
    "zstd records": (lambda: zstd_perf_data(record(68, bytes(56)), 4000), "1,024 times its size"),
    "zstd packets": (
        lambda: packed_trace(zstd_compressed_packets=zstandard.compress(b"\n\0" * 32 * MIB)),
        "1,024 times its size",
    ),
    "deflated packet": (
        lambda: packed_trace(compressed_packets=deflated_zeros(1000)),
        "limit of 256 MiB",
    ),
    "forks": (
        lambda: perf_data([mmap("/a", 0, 1)] * 10_000 + [fork(n, 1) for n in range(2, 10_000)]),
        "5,000,000 mappings",
    ),
    "events": (lambda: b"PERFILE2" + struct.pack("<6Q48x", 104, 128, 0, 2**60, 0, 0), "of 4,096"),
    "nested JSON": (lambda: CHROME + b"[" * MIB, "limit of 200 levels"),
    "deep folded stack": (lambda: b"f;" * 400_000 + b"g 1\n", "16,384 frames"),
    "deep Perfetto stack": (lambda: stack_trace(MAX_STACK_DEPTH + 1), "16,384 frames"),
    "inlined frames": (lambda: stack_trace(10_000, inlined=10_000), "16,384 frames"),
    "aliased events": (lambda: aliased_flatbuffer(b"ED00", [1, 3], 20_000), "4 times its size"),
    "heavy stacks": (lambda: b"a;b %d\n" % 2**61 * 8, "limit of 2^62"),
    "heavy samples": (lambda: perf_data([sample(1, period=2**61)] * 8), "limit of 2^62"),
    "long spans": (lambda: chrome([{"ts": 0, "dur": 2e15}] * 8), "limit of 2^62"),
    "distant spans": (lambda: chrome({"ts": ts, "dur": 1} for ts in (-9e15, 9e15)), "2^62 ns"),
    "large metrics": (lambda: metric_lines([1e308] * 2), "limit of 1e+100"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_past_a_limit_is_refused(capped, tmp_path, name):
    make, reason = REFUSED[name]
    (tmp_path / "input").write_bytes(make())

    with pytest.raises(InputError, match=re.escape(reason)):
        capped(render, "text", tmp_path / "input")


@pytest.mark.parametrize("seed", ["etdump/run.etdump", "litert/profile.pb", "chrome/trace.json"])
def test_a_format_that_is_parsed_whole_is_refused_by_its_size(capped, tmp_path, seed):
    (tmp_path / "input").write_bytes((SEEDS / seed).read_bytes())
    os.truncate(tmp_path / "input", 2 << 30)

    with pytest.raises(InputError, match="limit of 1 GiB"):
        capped(render, "text", tmp_path / "input")


def with_many_event_ids():
    """A thousand events, each of which claims the same MiB of ids."""
    data = perf_data([sample(1)])
    attr = data[112:224] + struct.pack("<QQ", len(data), MIB)
    ids = b"\xff" * MIB
    return data[:24] + struct.pack("<QQ", len(data + ids), 128_000) + data[40:] + ids + attr * 1000


READ = {
    "a century between spans": lambda: chrome({"ts": ts, "dur": 1} for ts in (0, 3e15)),
    "spans nested deeply": lambda: chrome({"ts": n, "dur": 40_000 - 2 * n} for n in range(20_000)),
    "a name of a MiB": lambda: b"main;" + b"_dispatch_1_" * 80_000 + b"! 1\n",
    "event ids declared again and again": with_many_event_ids,
    "a vast mapping": lambda: perf_data([comm("a"), mmap("/a", 0, 2**63), sample(2**62)]),
    "a vast declared length": lambda: (
        (data := (SEEDS / "spans/run.spans").read_bytes())[:24] + b"\xff" * 8 + data[32:]
    ),
    "a shape of many dimensions": lambda: (
        (SEEDS / "onnxruntime/profile.json")
        .read_bytes()
        .replace(b"1, 10", b"1e9, " * 50_000 + b"1")
    ),
}


@pytest.mark.parametrize("name", READ)
def test_a_file_within_the_limits_gives_a_page(capped, tmp_path, name):
    (tmp_path / "input").write_bytes(READ[name]())

    assert len(capped(render, "html", tmp_path / "input")) < 5 * MIB


def test_warnings_of_one_kind_are_limited(tmp_path):
    rows = "".join(f"BM_{n} ERROR OCCURRED: 'no'\n" for n in range(500))
    analysis = load_text(tmp_path, f"Benchmark Time CPU Iterations\n{rows}")

    assert (len(analysis.metrics), len(analysis.profile.warnings)) == (500, 51)
    assert "Only the first 50" in analysis.profile.warnings[-1].message


def module_with_a_false_size():
    with zipfile.ZipFile(module := io.BytesIO(), "w") as archive:
        archive.writestr("module.fb", b"")
        archive.writestr("kernels.so", b"")
    data = module.getvalue()
    entry = data.rindex(b"PK\1\2")
    return data[: entry + 24] + struct.pack("<I", 2**31) + data[entry + 28 :]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: aliased_flatbuffer(b"ET12", [1], 100_000), "1,024 methods"),
        (lambda: aliased_flatbuffer(b"ET12", [1, 5, 2], 1000), "4 times its size"),
        (module_with_a_false_size, "limit of 256 MiB"),
    ],
    ids=["methods", "aliased instructions", "kernels"],
)
def test_a_model_past_a_limit_is_left_out(capped, tmp_path, make, reason):
    (tmp_path / "model").write_bytes(make())
    (tmp_path / "perf.data").write_bytes(perf_data([sample(1)]))
    inputs = SEEDS / "etdump/run.etdump", tmp_path / "perf.data", tmp_path / "model"

    report = json.loads(capped(render, "json", *inputs))

    assert report["operators"] and "damaged-file" in warning_codes(report)
    assert reason in str(report["warnings"])


def test_a_benchmarks_output_is_searched_at_both_ends_however_long(capped, tmp_path):
    noise = b"12-25 12:15:34.123  1234  1240 I bench   : \x1b[32mstep 1 of many\x1b[0m\r\n" * 20_000
    with (tmp_path / "stdout.txt").open("wb") as output:
        output.write(metric_lines([1]) + noise)
        output.seek(4 << 30)
        output.write(noise + metric_lines([2]))

    results, trouble = capped(read_reported, [], [tmp_path / "stdout.txt"], ["bench"])

    assert [metric.values for metric in results.metrics] == [(1, 2)]
    assert [notice.code for notice in trouble.warnings] == ["long-output"]
