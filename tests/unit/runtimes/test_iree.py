import json
import subprocess
import zipfile
from collections import Counter

import pytest

from profkit.errors import InputError
from profkit.profile.code import UNKNOWN, Addressing, Binary, CodeKind, Location
from profkit.runtimes.iree import dispatches, placement
from profkit.runtimes.models import complete, keep_companion
from profkit.symbols.elf import Elf
from profkit.symbols.finder import Finder
from profkit.symbols.symbolize import symbolize
from tests.support import needs
from tests.support import runtimes as tools
from tests.support.profiles import folded, make_profile
from tests.support.runtimes import expected, load, load_text, nodes, values, warnings

CASE = "BM_main/process_time/real_time"
BIAS = 0x7F12_3456_0000


def sample(name):
    return needs.recording(f"iree/{name}")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return tools.compile_iree_module(tmp_path_factory.mktemp("iree"))


@pytest.mark.parametrize(
    "name",
    ["dispatch_statistics", "repeat1_batch8_mismatch", "repeat8_batch8", "sync_reps", "task_reps"],
)
def test_dispatch_rows_are_operators_and_not_cases(name):
    wanted = dict(expected("iree")[f"{name}.json"])
    analysis = load(sample(f"{name}.json"))
    assert values(analysis) == {CASE: pytest.approx(wanted.pop(CASE)["real_ns"])}
    inferences = analysis.breakdown.inferences
    assert {f"BM_main/{n}": row.self_ns / inferences for n, row in nodes(analysis).items()} == {
        case: pytest.approx(row["real_ns"][0]) for case, row in wanted.items()
    }
    assert not warnings(analysis)


@pytest.mark.parametrize("name", ["dispatch_statistics", "task_reps"])
def test_the_console_agrees_with_json_but_for_rounding(name):
    printed, exact = load(sample(f"{name}.console.txt")), load(sample(f"{name}.json"))
    assert values(printed) == {CASE: pytest.approx(values(exact)[CASE], rel=0.005)}
    assert {n: (row.calls, row.self_ns) for n, row in nodes(printed).items()} == {
        n: (row.calls, pytest.approx(row.self_ns, rel=0.005)) for n, row in nodes(exact).items()
    }


def test_device_statistics_give_each_dispatch():
    analysis = load(sample("device_statistics.console.txt"))
    assert [(row.type, row.calls, row.self_ns) for row in nodes(analysis).values()] == [
        ("matmul", 10, 8_247_000),
        ("softmax", 10, 1_932_000),
    ]


@pytest.mark.parametrize("name", ["task.ireeperf.jsonl", "task.dispatch.jsonl"])
def test_a_device_profile_gives_iree_profiles_totals(name):
    wanted = expected("iree")["task.ireeprof and task.ireeperf.jsonl"]
    analysis = load(sample(name))
    assert analysis.breakdown.inferences == 10
    assert {n: (row.calls, row.self_ns) for n, row in nodes(analysis).items()} == {
        n: (row["count"], row["total_ns"]) for n, row in wanted.items()
    }


def test_dispatches_that_overlap_do_not_nest(tmp_path):
    event = {"record_type": "host_execution_event", "op": "dispatch"}
    records = [
        {"record_type": "schema", "format": "ireeperf-jsonl"},
        event | {"key": "long", "start_host_time_ns": 0, "duration_ns": 100},
        event | {"key": "short", "start_host_time_ns": 10, "duration_ns": 20},
    ]
    analysis = load_text(tmp_path, "\n".join(map(json.dumps, records)) + '\n{"record_ty')
    assert {name: row.self_ns for name, row in nodes(analysis).items()} == {
        "long": 100,
        "short": 20,
    }
    assert "damaged-file" in warnings(analysis)


def test_the_binary_profile_is_refused_with_the_command_that_converts_it():
    with pytest.raises(InputError, match="iree-profile export --format=ireeperf-jsonl"):
        load(sample("task.ireeprof"))


@pytest.mark.parametrize(
    ("name", "kind", "shapes", "flops"),
    [
        ("main_dispatch_0_matmul_8x4x2_f32", "matmul", "8x4x2 f32", 128),
        (
            "f$async_dispatch_12_batch_matmul_Dx4x2x2_i8xi8xi32",
            "batch_matmul",
            "Dx4x2x2 i8xi8xi32",
            0,
        ),
        ("main_dispatch_1_softmax_8x4xf32_dispatch_tensor_store", "softmax", "8x4 f32", 0),
        ("main_dispatch_3_slow_memcpy", "slow_memcpy", "", 0),
        ("main_dispatch_4", "main_dispatch_4", "", 0),
    ],
)
def test_a_dispatchs_name_gives_its_type_and_shapes(name, kind, shapes, flops):
    label = dispatches.label(name)
    assert (label.type or label.name, label.shapes, label.flops) == (kind, shapes, flops)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("repeats", "batch", "complaint"),
    [(1, 4, "4 times too small"), (4, 1, "4 times too large"), (4, 4, None)],
)
def test_a_wrong_batch_size_is_caught(tmp_path, repeats, batch, complaint):
    flag = f"--iree-hal-benchmark-dispatch-repeat-count={repeats}"
    command = [
        tools.iree_benchmark_module(),
        f"--module={tools.compile_iree_module(tmp_path, flag)}",
    ]
    command += [*tools.IREE_ARGUMENTS, "--device=local-sync", "--dispatch_statistics=true"]
    command += [f"--batch_size={batch}", "--benchmark_min_time=8x"]
    found = warnings(load_text(tmp_path, subprocess.check_output(command, text=True)))
    assert complaint in found["batch-size-mismatch"] if complaint else not found


def test_real_samples_alone_place_the_code():
    wanted = expected("iree")["embedded.perf_script.txt"]
    lines = sample("embedded.perf_script.txt").read_text().splitlines()
    samples = Counter(int(line.split()[3], 16) for line in lines if "/tmp/perf-" in line)
    segment = wanted["elf_exec_segment"]

    (bias,) = placement.from_samples(
        samples, range(segment["vaddr"], segment["vaddr"] + segment["memsz"]), []
    )

    assert wanted["samples_by_dispatch"] == {
        function["name"]: sum(
            count
            for address, count in samples.items()
            if 0 <= address - bias - function["vaddr"] < function["size"]
        )
        for function in wanted["dwarf_functions"]
    }


@pytest.mark.parametrize(
    ("end", "bias"), [("7f00003000", 0x7EFFFFB000), ("7f00004000", 0x7EFFFFC000)]
)
def test_maps_place_the_code_whatever_the_page_size(end, bias):
    maps = (
        "7e00000000-7e00003000 r-xp 00001000 fe:00 77   /system/lib64/libm.so\n"
        "7e10000000-7e10003000 r-xp 00000000 00:00 0    [vdso]\n"
        f"7f00000000-{end} r-xp 00000000 00:00 0 \n"
    )
    assert placement.from_maps(maps, range(0x5590, 0x7A00)) == {bias}


def unmapped_profile(addresses):
    profile = make_profile([(f"f{n}", 1, 1, n) for n in range(len(addresses))])
    nowhere = Binary(UNKNOWN, kind=CodeKind.UNMAPPED, addressing=Addressing.MEMORY)
    profile.locations = [Location(nowhere, address) for address in addresses]
    return profile


@pytest.mark.slow
def test_a_kept_module_and_maps_name_samples_as_addr2line_does(tmp_path, module):
    with zipfile.ZipFile(module) as archive:
        library = archive.extract(next(n for n in archive.namelist() if ".so" in n), module.parent)
    code = next(each for each in Elf.read(module.parent / library).segments if each.executable)
    vaddrs = range(code.vaddr + 16, code.vaddr + code.size, 256)
    asked = [needs.tool("addr2line"), "-fe", library, *map(hex, vaddrs)]
    names = subprocess.check_output(asked, text=True).splitlines()[::2]
    named = {vaddr: name for vaddr, name in zip(vaddrs, names, strict=True) if "dispatch" in name}
    start, end = BIAS + (code.vaddr & ~4095), BIAS + ((code.vaddr + code.size + 4095) & ~4095)
    (tmp_path / "maps.txt").write_text(f"{start:x}-{end:x} r-xp 00000000 00:00 0 \n")
    keep_companion(module, tmp_path)
    profile = unmapped_profile([*(BIAS + vaddr for vaddr in named), 0x1000])

    complete(profile, sorted(tmp_path.iterdir()))
    symbolize(profile, Finder())

    assert folded(profile) == Counter([*named.values(), UNKNOWN])
    assert names[0] == tools.IREE_MATMUL and len(set(named.values())) == 2


@pytest.mark.slow
def test_samples_that_do_not_fit_the_module_are_not_given_names(module):
    profile = unmapped_profile([BIAS + offset for offset in (0, -4000, 4000)])
    complete(profile, [module])
    assert "unplaced-kernels" in dict(profile.warnings)
    assert {place.binary.kind for place in profile.locations} == {CodeKind.UNMAPPED}
