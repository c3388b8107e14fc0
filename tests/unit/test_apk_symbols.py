"""Libraries inside an APK, under each name that recorders give their mappings."""

import shutil
import zipfile

import pytest

import profkit
from profkit.errors import InputError
from profkit.report.report import Report
from profkit.runs.loading import load_inputs
from profkit.runs.options import LoadOptions
from profkit.symbols import apk as apks
from profkit.tools.progress import Progress
from tests.support.cli import profkit_process
from tests.support.elves import address_of, apk, build_id, capture, library
from tests.support.needs import third_party
from tests.support.programs import ARM32, ARM64, strip

APP = "/data/app/~~Qx==/com.example-7g=="
MEMBER = "lib/arm64-v8a/libkernel.so"
INSIDE, EXTRACTED = f"{APP}/base.apk!/{MEMBER}", f"{APP}/lib/arm64/libkernel.so"


@pytest.fixture(scope="module")
def unstripped(tmp_path_factory):
    return library(tmp_path_factory.mktemp("arm64"), target=ARM64)


@pytest.fixture(scope="module")
def members(unstripped, tmp_path_factory):
    """As a release build packs them: stripped, and for two CPUs."""
    other = library(tmp_path_factory.mktemp("arm32"), target=ARM32)
    stripped = strip(unstripped, tmp_path_factory.mktemp("stripped") / "libkernel.so", ARM64)
    return {"lib/armeabi-v7a/libkernel.so": other, MEMBER: stripped}


def names(report):
    return {function["name"] for function in report.to_dict()["events"][0]["functions"]}


def codes(report):
    return {notice.code for notice in report.warnings}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("mapped", [INSIDE, EXTRACTED])
@pytest.mark.parametrize("with_id", [True, False])
def test_an_apk_names_its_libraries_code(unstripped, members, tmp_path, method, mapped, with_id):
    data = capture(tmp_path / "perf.data", mapped, unstripped, with_id=with_id)

    report = profkit.load(data, symbols=apk(tmp_path / "app.apk", members, method))

    assert names(report) == {"exported", f"libkernel.so+{address_of(unstripped, 'hidden'):#x}"}
    assert ("unverified-symbols" in codes(report)) != with_id
    assert not codes(report) & {"build-id-mismatch", "unused-symbols"}


def test_an_unstripped_twin_wins_over_the_apk_that_was_just_installed(
    unstripped, members, tmp_path
):
    data = capture(tmp_path / "perf.data", INSIDE, unstripped)
    installed = {"app.apk": apk(tmp_path / "app.apk", members)}

    def recorded(*symbols):
        return names(Report(load_inputs([data], LoadOptions(symbols), Progress(), installed)))

    assert recorded() & {"exported", "hidden"} == {"exported"}
    assert recorded(unstripped) == {"exported", "hidden"}


def test_a_mapping_of_the_apk_itself_is_resolved_by_its_offset(unstripped, members, tmp_path):
    packed = apk(tmp_path / "app.apk", members)
    offset = packed.read_bytes().index(members[MEMBER].read_bytes())
    data = capture(tmp_path / "perf.data", f"{APP}/base.apk", unstripped, offset, with_id=False)

    report = profkit.load(data, symbols=[packed, unstripped])

    assert offset % 4096 == 0
    assert names(report) == {"exported", "hidden"}
    assert codes(report) & {"unverified-symbols", "unused-symbols"} == {"unverified-symbols"}


@pytest.mark.third_party
def test_a_real_recording_finds_the_library_with_its_build_id(tmp_path):
    data = third_party("simpleperf/has_embedded_native_libs_apk_perf.data")
    flags = "-Wl,--build-id=0x8ed5755a7fdc07586ca228b8ee21621bce2c7a97", "-Wl,-Ttext=0x740"
    built = library(tmp_path, *flags, target=ARM64)
    packed = apk(tmp_path / "app.apk", {"lib/arm64-v8a/libhello-jni.so": built})

    assert names(profkit.load(data, symbols=packed)) & {"hidden", "exported"}


def test_another_builds_apk_is_refused_by_name(unstripped, members, tmp_path):
    data = capture(tmp_path / "perf.data", INSIDE, unstripped)
    packed = apk(tmp_path / "app.apk", {MEMBER: library(tmp_path, "-O0", target=ARM64)})

    (notice,) = (n for n in profkit.load(data, symbols=packed).warnings if "mismatch" in n.code)

    assert f"app.apk!/{MEMBER}" in notice.message
    assert build_id(unstripped) in notice.message


def test_a_folders_apks_are_searched_and_a_damaged_one_is_named(unstripped, members, tmp_path):
    data = capture(tmp_path / "perf.data", INSIDE, unstripped)
    (tmp_path / "cut.apk").write_bytes(apk(tmp_path / "app.APK", members).read_bytes()[:9000])

    report = profkit.load(data, symbols=tmp_path)

    assert "exported" in names(report)
    assert any("cut.apk is a damaged APK" in notice.message for notice in report.warnings)


def test_the_store_takes_an_apk_and_no_temporary_file_stays(
    unstripped, members, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    escapes = dict.fromkeys(["lib/../../up.so", "lib/x86/../../../up.so", "/up.so"], unstripped)

    profkit_process("symbols", "add", apk(tmp_path / "app.apk", members | escapes), cwd=tmp_path)

    stored = tmp_path / "symbols" / build_id(unstripped) / "libkernel.so"
    assert stored.read_bytes() == members[MEMBER].read_bytes()
    assert [path.name for path in tmp_path.rglob("*.so")] == ["libkernel.so"] * 2
    assert not list(temporary.iterdir())


def test_an_apk_past_the_limits_is_refused_before_it_is_unpacked(members, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copyfileobj", None)
    with pytest.raises(InputError, match="neither stored nor deflated"):
        apks.libraries(apk(tmp_path / "lzma.apk", members, zipfile.ZIP_LZMA))
    monkeypatch.setattr(apks, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="past the limit"):
        apks.libraries(apk(tmp_path / "large.apk", members, zipfile.ZIP_DEFLATED))
