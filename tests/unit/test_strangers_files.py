"""What a run, a capture or a binary from someone else can get from this machine: only names."""

import hashlib
import json
import os
import shutil
import struct
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import profkit
from profkit.errors import InputError
from profkit.measure.finishing import finish_run
from profkit.runs import remote, resolved
from profkit.runs.folder import SAMPLES, SYMBOLS, Run
from profkit.runs.loading import load_inputs
from profkit.runs.manifest import DeviceInfo, Manifest, PushedFile
from profkit.runs.options import LoadOptions
from profkit.runs.remote import tree
from profkit.runs.suite_files import CASES
from profkit.suite.folder import clear_folder
from profkit.symbols.access import working_project
from profkit.symbols.elf import Elf
from profkit.symbols.lines import source_lines
from profkit.symbols.store import Store
from profkit.tools.progress import Progress
from tests.fuzz import FINDINGS
from tests.support.cli import profkit as cli
from tests.support.elves import LOADED_AT, address_of, apk, build_id, capture, library
from tests.support.needs import tool
from tests.support.perfdata import mmap, perf_data, sample
from tests.support.programs import run, strip

ON_DEVICE = "/data/local/tmp/libkernel.so"
NOTHING, NAMES, CODE, SOURCE = "nothing", "names", "names and code", "names, code and source"


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A library in a checkout of the user's."""
    project = tmp_path_factory.mktemp("project")
    (project / ".git").mkdir()
    return library(project / "src")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def data(private, tmp_path):
    return capture(tmp_path / "perf.data", ON_DEVICE, private)


@pytest.fixture
def saved(private, data, tmp_path):
    """A run without symbols, which says that it pushed the private library."""
    pushed = PushedFile(host=str(private), device=ON_DEVICE, sha256="0", size=0)
    manifest = Manifest(command=["bench"], device=DeviceInfo(serial="1"), pushed=[pushed])
    created = Run.create(tmp_path / "run", False, manifest)
    shutil.copy(data, created.path / SAMPLES)
    return created


def load(path, originals=None, **options):
    return load_inputs([path], LoadOptions(**options), Progress(), originals)


def shown(loaded):
    if "the private line" in json.dumps(loaded.listings):
        return SOURCE
    if loaded.listings:
        return CODE
    places = loaded.analysis.profile.locations
    return NAMES if any(place.frames[0].function.name == "hidden" for place in places) else NOTHING


def advice(loaded):
    return "".join(n.message for n in loaded.analysis.profile.warnings if "withheld" in n.code)


def test_ones_own_recording_shows_its_source_and_keeps_it(saved, private):
    recorded = finish_run(saved, LoadOptions(), Progress(), {ON_DEVICE: private})

    for loaded in (recorded, load(saved.path), load(saved.path, symbols=[private])):
        assert (shown(loaded), advice(loaded)) == (SOURCE, "")


def test_a_path_in_a_run_gives_names_alone_even_inside_the_project(saved, private, monkeypatch):
    monkeypatch.chdir(private.parent)

    loaded = finish_run(saved, LoadOptions(), Progress())

    assert shown(loaded) == NAMES
    assert str(private) in advice(loaded) and "--symbols" in advice(loaded)
    assert shown(load(saved.path, symbols=[private])) == SOURCE


@pytest.mark.parametrize(("with_id", "expected"), [(True, NAMES), (False, NOTHING)])
def test_a_path_in_a_capture_gives_names_only_to_who_knows_the_build(
    private, tmp_path, with_id, expected
):
    data = capture(tmp_path / "perf.data", private, private, with_id=with_id)

    assert shown(load(data)) == expected
    assert shown(load(data, originals={})) == SOURCE


def test_source_is_read_only_below_the_folders_that_were_named(data, private, monkeypatch):
    loaded, source = load(data, symbols=[private]), str(private.parent)

    assert shown(loaded) == CODE
    assert "kernel.c" in advice(loaded) and "--source-map DIR=DIR" in advice(loaded)
    assert shown(load(data, symbols=[private], source_map={source: source})) == SOURCE
    assert shown(load(data, symbols=[private.parent])) == SOURCE
    (build := private.parents[1] / "build").mkdir()
    monkeypatch.chdir(build)
    assert shown(load(data, symbols=[private])) == SOURCE


def test_a_home_folder_is_no_project(private, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: private.parents[1])
    for folder, project in zip(private.parents, ([private.parent], [], []), strict=False):
        monkeypatch.chdir(folder)
        assert working_project() == project


def test_neither_a_link_nor_dots_lead_out_of_a_named_folder(data, private, tmp_path):
    (tmp_path / "kernel.c").symlink_to(private.with_name("kernel.c"))
    assert shown(load(data, symbols=[private], source_map={str(private.parent): "."})) == CODE

    dots = os.path.relpath(private.parent, tmp_path)
    climber = library(tmp_path / "theirs", f"-fdebug-prefix-map={tmp_path}/theirs=/build/{dots}")
    data = capture(data, ON_DEVICE, climber)
    loaded = load(data, symbols=[climber], source_map={"/build": str(tmp_path)})
    assert shown(loaded) == CODE
    assert "kernel.c" in advice(loaded)


@pytest.mark.parametrize("originals", [None, {}])
@pytest.mark.parametrize("packed", [False, True])
def test_a_download_gets_no_source_from_the_project(
    data, private, tmp_path, monkeypatch, originals, packed
):
    file = apk(tmp_path / "a.apk", {"lib/x86_64/libkernel.so": private}) if packed else private
    symbols = [remote.fetch(remote.publish(file, str(tmp_path / "bucket")))]
    monkeypatch.chdir(source := str(private.parent))

    assert shown(load(data, originals, symbols=symbols)) == CODE
    assert shown(load(data, originals, symbols=symbols, source_map={source: source})) == SOURCE


def test_a_stored_file_is_not_taken_for_part_of_a_recording(data, private, tmp_path):
    (tmp_path / "symbols").mkdir()
    shutil.copy(private, tmp_path / "symbols")

    assert shown(load(data, originals={})) == CODE


def test_a_binary_inside_a_run_gets_no_source_from_the_project(saved, private, monkeypatch):
    monkeypatch.chdir(private.parent)

    assert shown(load(saved.path, symbols=[Path(shutil.copy(private, saved.path))])) == CODE


def test_nor_does_one_inside_a_runs_model(saved, private, monkeypatch):
    samples = [sample(LOADED_AT + address_of(private, "hidden"))]
    saved.write(SAMPLES, perf_data([mmap("//anon", LOADED_AT + 0x1000, 0x1000), *samples]))
    (results := saved.path / "results").mkdir()
    with zipfile.ZipFile(results / "model.vmfb", "w") as model:
        model.writestr("module.fb", b"")
        model.write(private, "kernels.so")
    monkeypatch.chdir(private.parent)

    assert shown(load(saved.path)) == CODE
    assert shown(load(saved.path, originals={})) == SOURCE


def test_a_link_out_of_a_folder_of_symbols_gives_no_code(data, private, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / private.name).symlink_to(private)

    assert shown(load(data, symbols=[theirs])) == NAMES
    assert (
        shown(load(capture(data, ON_DEVICE, private, with_id=False), symbols=[theirs])) == NOTHING
    )


def test_a_runs_folder_of_symbols_cannot_be_a_link_out(saved, private, monkeypatch):
    (saved.path / "symbols").symlink_to(private.parent)

    with pytest.raises(InputError, match="links out of the run"):
        load(saved.path, symbols=[saved.path / "symbols"])
    monkeypatch.chdir(saved.path)  # There it is the default store.
    with pytest.raises(InputError, match="links out of the run"):
        load(Path())


def test_without_a_build_id_a_debug_link_needs_its_checksum(tmp_path):
    own = library(tmp_path, "-Wl,--build-id=none")
    data = capture(tmp_path / "perf.data", "/data/theirs", own, with_id=False)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={own}", own, tmp_path / "theirs")
    assert shown(load(data, symbols=[tmp_path / "theirs"])) == SOURCE

    own.write_bytes(own.read_bytes() + b"another build")
    assert shown(load(data, symbols=[tmp_path / "theirs"])) == CODE


def test_a_debug_link_cannot_be_a_path(private, tmp_path):
    (tmp_path / "link").write_bytes(b"../private.so\0\0\0" + bytes(4))
    run("objcopy", "--add-section=.gnu_debuglink=link", private, "theirs")

    with pytest.raises(InputError, match="a path, not a name"):
        Elf.read(tmp_path / "theirs")


def test_split_dwarf_is_read_from_a_package_and_not_from_the_paths_it_names(tmp_path):
    tool("llvm-symbolizer")
    split = library(tmp_path, "-gsplit-dwarf", "-gdwarf-4")
    address = address_of(split, "hidden")
    run("strip", "--strip-all", "--keep-section=.debug*", split)

    def function():
        return source_lines(split, [address])[address][0].function

    assert function() == ""
    run("dwp", "-o", f"{split}.dwp", *tmp_path.glob("*.dwo"))
    assert function() == "hidden"


def test_a_file_named_like_an_option_is_only_a_file(data, private):
    shutil.copy(private, "--help")

    assert shown(load(data, symbols=[Path("--help")])) == CODE


def test_a_build_id_cannot_name_a_folder_outside_the_store(private, tmp_path):
    note = struct.pack("<III", 4, 20, 3) + b"GNU\0" + bytes.fromhex(build_id(private))
    theirs = strip(private, tmp_path / "theirs")
    forged = note[:12] + b"XYZ\0" + b"/../../outside".ljust(20, b"/")
    theirs.write_bytes(theirs.read_bytes().replace(note, forged))

    with pytest.raises(InputError, match="no build id"):
        Store.at().add(Elf.read(theirs))


def test_the_store_neither_writes_nor_prunes_through_a_link(private, tmp_path):
    store = Store.at(tmp_path / "symbols")
    store.root.mkdir()
    (store.root / build_id(private)).symlink_to(private.parent)

    assert store.entries() == []
    with pytest.raises(InputError, match="links out of the store"):
        store.add(Elf.read(private))


def test_symbolizing_a_run_again_writes_through_none_of_its_links(saved, tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    for name in (SYMBOLS, "listings.json.gz", "run-summary.json", "report.html"):
        (saved.path / name).symlink_to(outside)
        (saved.path / f".{name}.partial").symlink_to(outside)

    finish_run(saved, LoadOptions(), Progress())

    assert outside.read_text() == "mine"


@pytest.mark.parametrize("host", ["null\0byte", "/" + "long" * 2000, "/\ud800", "/"])
def test_a_run_opens_whatever_it_says_was_pushed(saved, host):
    saved.manifest.pushed[0].host = host
    saved.save()

    assert shown(load(saved.path)) == NOTHING


def test_saved_symbols_past_the_limit_are_left_unread(saved, monkeypatch):
    finish_run(saved, LoadOptions(), Progress())
    monkeypatch.setattr(resolved, "MAX_UNPACKED_BYTES", 10)

    assert any("past the limit" in notice.message for notice in profkit.load(saved.path).warnings)


def test_a_published_list_cannot_waive_a_files_hash():
    with pytest.raises(InputError, match="damaged"):
        tree.decode(tree.encode([tree.Entry("run/run.json", 1, "")]), "s3://bucket")


def test_published_files_that_would_share_a_name_are_refused(tmp_path):
    """Equal names stand in for those that differ in case, which this file system may tell apart."""
    entries = [tree.Entry("a/b", 1, hashlib.sha256(text).hexdigest()) for text in (b"1", b"2")]
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "b").write_bytes(b"1")

    with pytest.raises(InputError, match="several files"):
        remote.fetching._check_namesakes(tmp_path, entries, "s3://bucket")


@pytest.mark.parametrize("name", ["run/NUL", "run/con.txt", "aux/a", "a\\..\\..\\b", "C:a"])
def test_on_windows_a_published_name_is_no_device_or_drive(name, monkeypatch):
    monkeypatch.setattr(tree, "os", SimpleNamespace(name="nt"))

    assert not tree.is_safe(name)
    assert tree.is_safe("run/console.txt")


def test_a_size_that_an_elf_file_claims_is_not_allocated():
    tracemalloc.start()
    with suppress(InputError):
        Elf.read(FINDINGS / "elf" / "note-of-gigabytes")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10 << 20


def test_an_elf_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("profkit.symbols.elf.MAX_UNPACKED_BYTES", 100_000)
    (tmp_path / "zeros").write_bytes(bytes(100_000))
    run("objcopy", "--add-section=.debug_loc=zeros", library(tmp_path), "large")
    run("objcopy", "--compress-debug-sections=zlib", "large")

    with pytest.raises(InputError, match="unpacks to more than the limit"):
        Elf.read(tmp_path / "large")


def test_a_page_written_inside_a_run_goes_through_none_of_its_links(saved, tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    (saved.path / ".report.html.partial").symlink_to(outside)
    (saved.path / "report.html").symlink_to(os.devnull)

    cli("report", ".", cwd=saved.path)

    assert outside.read_text() == "mine"
    assert (saved.path / "report.html").is_file()


def test_a_manifest_cannot_be_a_link_to_another_runs(saved, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "run.json").symlink_to(saved.path / "run.json")

    with pytest.raises(InputError, match="links out of the run"):
        load(tmp_path / "theirs")


def test_a_suite_resumes_into_no_link(tmp_path):
    (tmp_path / "result" / CASES).mkdir(parents=True)
    (tmp_path / "result" / CASES / "a.b.c.d").symlink_to(tmp_path)

    clear_folder(tmp_path / "result", keep=frozenset({"a.b.c.d"}))

    assert not list((tmp_path / "result" / CASES).iterdir())
