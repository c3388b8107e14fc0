"""Real binaries of each layout, against binutils and llvm-symbolizer."""

import functools
import lzma
import re
import shutil
from pathlib import Path

import pytest

import profkit
from profkit.symbols.demangle import demangle
from profkit.symbols.dwarf import read_chains
from profkit.symbols.functions import Functions
from profkit.symbols.lines import source_lines
from tests.support.cli import profkit as cli
from tests.support.elves import address_of, build_id, library
from tests.support.needs import tool
from tests.support.perfdata import mmap, perf_data, sample
from tests.support.programs import ARM32, ARM64, HOST, PROGRAMS, build, run, strip

SOURCE = PROGRAMS / "inlined.cc"
TALLY = "demo::tally(std::vector<int, std::allocator<int>> const&)"
LAYOUTS = {
    "x86-64": (HOST,),
    "not PIE": (HOST, "-no-pie", "-gdwarf-4"),
    "lld": (HOST, "-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections"),
    "compressed DWARF": (HOST, "-gz", "-fcf-protection", "-Wl,-z,ibtplt"),
    "arm64": (ARM64, "-mbranch-protection=standard"),
    "Thumb": (ARM32, "-mthumb", "-Wno-psabi"),
    "clang": (HOST,),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def built(layout):
        target, *flags = LAYOUTS[layout]
        output = tmp_path_factory.mktemp("elf") / "demo"
        if layout == "lld":
            tool("ld.lld")
        if layout != "clang":
            return build(SOURCE, output, *flags, target=target)
        run("clang++", "-O2", "-gdwarf-5", "-fuse-ld=lld", "-Wl,--build-id", SOURCE, "-o", output)
        return output

    return built


def function_bounds(binary, name):
    start, size = re.search(
        rf"(\w+) (\w+) . \S*{name}[^.\s]*$", run("nm", "-S", binary), re.M
    ).groups()
    return int(start, 16) & ~1, int(size, 16)


def recording(binary, vaddrs, path, with_id=True):
    """As if the kernel had loaded the binary, and a sample had been taken at each address."""
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", binary))
    offset, vaddr, size = (int(number, 16) for number in segment.groups())
    bias = 0 if "EXEC" in run("readelf", "-h", binary) else 0x5000_0000
    mapping = mmap("/device/demo", bias + vaddr & ~0xFFF, size + 0x1000, offset & ~0xFFF)
    ids = {"/device/demo": build_id(binary)} if with_id else None
    path.write_bytes(perf_data([mapping, *(sample(bias + at) for at in vaddrs)], build_ids=ids))
    return path


def tally_recording(binary, folder, **options):
    start, size = function_bounds(binary, "tally")
    return recording(binary, [start + 4, start + size - 2], folder / "perf.data", **options)


def outermost(data, *symbols, **options):
    filters = profkit.Filters(inlines=False)
    report = profkit.load(data, symbols=symbols, filters=filters, **options)
    return [function["name"] for function in report.to_dict()["events"][0]["functions"]], report


def messages(report, code):
    return [notice.message for notice in report.warnings if notice.code == code]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_gets_its_function(built, tmp_path, layout):
    binary = built(layout)

    assert outermost(tally_recording(binary, tmp_path), binary)[0] == [TALLY]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_separate_debug_file_is_enough(built, tmp_path, layout):
    binary, debug = built(layout), tmp_path / "any name"
    run(f"{LAYOUTS[layout][0]}objcopy", "--only-keep-debug", binary, debug)

    assert outermost(tally_recording(binary, tmp_path), debug)[0] == [TALLY]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stripped_code_is_grouped_by_its_unwind_table(built, tmp_path, layout):
    binary = built(layout)
    stripped = strip(binary, tmp_path / "demo", LAYOUTS[layout][0])

    names, report = outermost(tally_recording(binary, tmp_path), stripped)

    assert names == [f"demo+{function_bounds(binary, 'tally')[0]:#x}"]
    assert f"demo (100.0%, build id {build_id(binary)}" in messages(report, "missing-symbols")[0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_inline_chains_agree_with_llvm_symbolizer(built, layout):
    tool("llvm-symbolizer")
    binary = built(layout)
    bounds = [function_bounds(binary, name) for name in ("tally", "weighIf", "main")]
    vaddrs = [at for start, size in bounds for at in range(start, start + size, 4)]

    ours, theirs = read_chains(binary, vaddrs), source_lines(binary, vaddrs)

    assert max(map(len, theirs.values())) >= 5
    assert sum(ours.get(at) == theirs.get(at) for at in vaddrs) >= 0.99 * len(vaddrs)


def test_the_paths_of_a_build_on_windows_are_not_joined_to_its_folder(tmp_path):
    maps = f"-fdebug-prefix-map={Path.cwd()}=C:/build", f"-fdebug-prefix-map={tmp_path}=D:/src"
    binary = library(tmp_path, *maps)

    (chain,) = read_chains(binary, [address_of(binary, "hidden")]).values()

    assert chain[0].file == "D:/src/kernel.c"


def test_reports_are_the_same_without_llvm_symbolizer(built, tmp_path, monkeypatch):
    binary = built("x86-64")
    start, size = function_bounds(binary, "tally")
    data = recording(binary, range(start, start + size, 8), tmp_path / "perf.data")
    with_llvm = profkit.load(data, symbols=[binary]).to_dict()["events"]

    monkeypatch.setenv("PROFKIT_SYMBOLIZER", "none")

    assert profkit.load(data, symbols=[binary]).to_dict()["events"] == with_llvm
    assert any("std::map" in function["name"] for function in with_llvm[0]["functions"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_plt_entries_are_named_as_objdump_names_them(built, layout):
    binary = built(layout)
    listing = run(f"{LAYOUTS[layout][0]}objdump", "-d", binary)
    entries = re.findall(r"^(\w+) <([^*]\S+@plt)>:", listing, re.MULTILINE)

    functions = Functions([binary])

    assert len(entries) > 5
    assert [functions.named(int(at, 16) + 4).name for at, _ in entries] == [n for _, n in entries]


def test_mini_debug_info_names_a_stripped_file(built, tmp_path):
    binary, mini, stripped = built("x86-64"), tmp_path / "mini", tmp_path / "demo"
    run("objcopy", "--only-keep-debug", binary, mini)
    run("objcopy", "--strip-debug", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    run("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={mini}", binary, stripped)

    assert outermost(tally_recording(binary, tmp_path), stripped)[0] == [TALLY]


def test_a_debug_link_is_followed(built, tmp_path):
    binary, debug, stripped = built("x86-64"), tmp_path / "demo.dbg", tmp_path / "demo"
    run("objcopy", "--only-keep-debug", binary, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary, stripped)

    assert outermost(tally_recording(binary, tmp_path), stripped)[0] == [TALLY]


def test_a_build_tree_is_searched_for_the_best_file_of_the_right_build(built, tmp_path):
    binary, tree = built("x86-64"), tmp_path / "tree"
    strip(binary, tree / "a" / "demo")
    shutil.copy(built("not PIE"), tree / "demo")
    shutil.copy(binary, tree / "a" / "renamed.so")
    (tree / "cut.so").write_bytes(binary.read_bytes()[:100])

    names, report = outermost(tally_recording(binary, tmp_path), tree)

    assert names == [TALLY]
    assert "cut.so" in messages(report, "damaged-symbols")[0]
    assert not messages(report, "build-id-mismatch")


@pytest.mark.parametrize("name", ["demo", "other"])
def test_another_build_is_refused_with_both_ids(built, tmp_path, name):
    recorded, other = built("x86-64"), shutil.copy(built("not PIE"), tmp_path / name)

    names, report = outermost(tally_recording(recorded, tmp_path), other)

    assert all(re.fullmatch(r"demo\+0x\w+", name) for name in names)
    (message,) = messages(report, "build-id-mismatch")
    assert build_id(recorded) in message
    assert build_id(other) in message


def test_without_a_build_id_a_namesake_is_used_with_a_warning(built, tmp_path):
    binary = built("x86-64")

    names, report = outermost(tally_recording(binary, tmp_path, with_id=False), binary)

    assert names == [TALLY]
    assert messages(report, "unverified-symbols")


def test_a_kernel_image_is_shifted_to_where_it_was_loaded(built, tmp_path):
    vmlinux, loaded_at = shutil.copy(built("not PIE"), tmp_path / "vmlinux"), 2**64 - 2**31
    text = int(re.search(r"\.text +PROGBITS +(\w+)", run("readelf", "-SW", vmlinux))[1], 16)
    ip = loaded_at + function_bounds(vmlinux, "tally")[0] - text
    records = [mmap("[kernel.kallsyms]", loaded_at, 2**20, kernel=True), sample(ip, kernel=True)]
    data = tmp_path / "perf.data"
    data.write_bytes(perf_data(records, build_ids={"[kernel.kallsyms]": build_id(vmlinux)}))

    assert outermost(data, vmlinux)[0] == [TALLY]


def test_the_store_is_filled_used_listed_and_pruned(built, tmp_path):
    binary = built("x86-64")
    data = tally_recording(binary, tmp_path)

    cli("symbols", "add", binary.parent, cwd=tmp_path)
    cli("symbols", "add", strip(binary, tmp_path / "stripped" / "demo"), cwd=tmp_path)
    cli("symbols", "prune", cwd=tmp_path)

    assert outermost(data, store=tmp_path / "symbols")[0] == [TALLY]
    listing = cli("symbols", "list", cwd=tmp_path).stdout
    assert re.search(rf"{build_id(binary)} +demo +x86_64 +dwarf", listing)
    cli("symbols", "prune", "--older-than", "0", cwd=tmp_path)
    assert not list((tmp_path / "symbols").iterdir())


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("f", "f"),
        ("_ZN2nn4convEPKfi", "nn::conv(float const*, int)"),
        ("_ZdlPv@plt", "operator delete(void*)@plt"),
        ("__dl__Z4loadv", "[linker]load()"),
        ("_Znot mangled", "_Znot mangled"),
        ("_RNvNtCs1234_7mycrate3ops4conv", "mycrate::ops::conv"),
        (
            "_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE",
            "<alloc::string::String as core::fmt::Display>::fmt",
        ),
        (
            "_ZSt9__fill_a1IPffEN9__gnu_cxx11__enable_ifIXsrSt11__is_scalarIT0_E7__valueEvE6__typeET_",
            "std::__fill_a1<float*, float>",
        ),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name
