"""Disassembly against objdump, and which source may enter a page."""

import os
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.analysis import listings
from profkit.analysis.listings import make_listings
from profkit.profile.code import Binary, Frame, Function, Location
from profkit.symbols import source
from profkit.symbols.access import Access
from profkit.symbols.disassembly import THUMB, disassemble
from profkit.symbols.source import excerpt, locate
from tests.support.profiles import analyze, make_profile
from tests.support.programs import ARM32, ARM64, HOST, build, run, strip

OWN = Access(just_recorded=True)
PROGRAM = """\
static inline int square(int x) { return x * x; }
__attribute__((noinline)) int leaf(int x) { return x ^ (x >> 3); }
__attribute__((noinline)) int kernel(const int* values, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += square(leaf(values[i]));
  return sum;
}
int main(int argc, char** argv) { return kernel((int*)argv, argc); }
"""


def compiled(folder, target=HOST, *flags):
    (folder / "src").mkdir()
    (folder / "src" / "kernel.c").write_text(PROGRAM)
    return build(folder / "src" / "kernel.c", folder / "program", *flags, target=target)


def objdump(binary, target=HOST):
    """{address: mnemonic}"""
    text = run(f"{target}objdump", "--disassemble=kernel", "--no-show-raw-insn", binary)
    return {int(at, 16): word for at, word in re.findall(r"^ +(\w+):\t(\S+)", text, re.MULTILINE)}


def sampled_at(address, *files):
    profile = make_profile([("kernel", 1, 1, 0)])
    frames = (Frame(Function("kernel", "/data/program")),)
    profile.locations = [Location(Binary("/data/program", files=files), address, frames, address)]
    return analyze(profile)


@pytest.mark.parametrize(
    ("target", "flags"), [(HOST, ()), (ARM64, ()), (ARM32, ("-mthumb",)), (ARM32, ("-marm",))]
)
def test_a_listing_has_objdumps_instructions_and_their_source_lines(tmp_path, target, flags):
    binary = compiled(tmp_path, target, *flags)
    expected = objdump(binary, target)
    stripped = strip(binary, tmp_path / "stripped", target)
    (listing,) = make_listings(sampled_at(min(expected), binary, stripped), OWN)

    assert [each.address for each in listing.instructions] == list(expected)
    (multiply,) = (each for each in listing.instructions if re.match("imul|madd|mla", each.text))
    assert multiply.text.split()[0] == expected[multiply.address]
    assert sum(each.text.endswith(" <leaf>") for each in listing.instructions) == 1
    assert multiply.lines[0] == (0, 5)
    assert listing.files[0].lines == tuple(enumerate(PROGRAM.splitlines(), 1))


def test_moved_source_is_found_through_the_map(tmp_path):
    binary = compiled(tmp_path)
    shutil.move(tmp_path / "src", tmp_path / "moved")
    analysis = sampled_at(min(objdump(binary)), binary)
    assert make_listings(analysis, OWN)[0].files[0].lines == ()
    mapping = {str(tmp_path): "/nowhere", f"{tmp_path}/src/": str(tmp_path / "moved")}
    assert len(make_listings(analysis, Access(mapping))[0].files[0].lines) == 8


def test_a_stripped_file_gives_assembly_and_no_file_gives_nothing(tmp_path):
    binary = compiled(tmp_path)
    expected = objdump(binary)
    (listing,) = make_listings(sampled_at(min(expected), strip(binary, tmp_path / "bare")), OWN)
    assert (len(listing.instructions), listing.files) == (len(expected), ())
    assert make_listings(sampled_at(min(expected)), OWN) == []


def test_a_long_function_is_cut_to_where_its_samples_are(tmp_path, monkeypatch):
    monkeypatch.setattr(listings, "MAX_INSTRUCTIONS", 4)
    monkeypatch.setattr(listings, "_STRETCH", 4)
    binary = compiled(tmp_path)
    addresses = list(objdump(binary))
    (listing,) = make_listings(sampled_at(addresses[9], binary), OWN)
    assert [each.address for each in listing.instructions] == addresses[8:12]


@given(
    st.sampled_from(["arm64-v8a", "armeabi-v7a", THUMB, "x86_64"]),
    st.binary(max_size=64),
    st.sets(st.integers(4096, 4096 + 64)),
)
def test_any_bytes_are_covered_once_and_every_sample_starts_an_instruction(abi, code, sampled):
    instructions = list(disassemble(abi, code, 4096, sorted(sampled)))
    covered = [each.address + step for each in instructions for step in range(each.size)]
    assert covered == list(range(4096, 4096 + len(code)))
    assert sampled & set(covered) <= {each.address for each in instructions}


def test_source_is_numbered_as_a_compiler_numbers_it(tmp_path):
    (tmp_path / "a.CC").write_bytes(b"\xef\xbb\xbfone\r\n\x0ctwo \xff\r\nthree")
    file = locate(r"C:\build\a.CC", {r"C:\build": str(tmp_path)})
    found = excerpt("a.CC", file, [2], built=0)
    assert found.lines == ((1, "one"), (2, "\x0ctwo \ufffd"), (3, "three"))
    assert found.newer


def test_only_regular_source_files_of_bounded_size_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_SOURCE_BYTES", 100)
    (tmp_path / "notes.txt").write_text("private\n")
    (tmp_path / "link.c").symlink_to(tmp_path / "notes.txt")
    (tmp_path / "loop.c").symlink_to(tmp_path / "loop.c")
    (tmp_path / "large.c").write_text("x\n" * 51)
    (tmp_path / "binary.c").write_bytes(b"a\0b")
    os.mkfifo(tmp_path / "pipe.c")
    for path in [*tmp_path.iterdir(), "absent.c", "null\0.c"]:
        file = locate(str(path), {})
        assert not file or not excerpt(str(path), file, [1], built=0).lines, path
