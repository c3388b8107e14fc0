"""What is decided about an app run on the host: its extras, its preset, and how it ended."""

from pathlib import Path

import pytest

from profkit.capture.app.endings import read_ending
from profkit.capture.app.plans import plan_app
from profkit.capture.options import App
from profkit.errors import InputError
from profkit.runs.manifest import Ending
from tests.support.cli import profkit

OWN = "com.example.memo"
FILES = "/data/data/org.tensorflow.lite.benchmark.delegateperformance/files"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scratch", "old", "new"):
        Path(name).mkdir()
    for name in ("m.pte", "m.tflite", "tokenizer.bin", "old/libnpu.so", "new/libnpu.so"):
        Path(name).touch()
    return lambda app, words="": plan_app(app, words.split(), "/work", Path("scratch"))


def words_of(plan):
    return " ".join(word for extra in plan.extras for word in extra.words)


@pytest.mark.parametrize(
    ("package", "words", "complaint"),
    [
        (OWN, "--ei runs 1.5", "--ei runs takes a whole number, and '1.5'"),
        (OWN, "--efa scales 1,x", "takes a number, and 'x'"),
        (OWN, "--ez gpu yes", "takes true or false"),
        (OWN, "--es model", "needs a name and a value"),
        (OWN, "m.pte", "Try `--es NAME m.pte`"),
        ("minibench", "m.pte -o run", "profkit's own options go before them"),
        ("minibench", "", "takes one .pte file"),
        ("minibench", "absent.pte", "absent.pte: it is not a file"),
        ("tflite-latency", "m.tflite", "Its models are built into the app"),
        ("minibunch", "", "nor a preset: minibench, "),
        ("a.b; reboot", "", "neither a package"),
    ],
)
def test_a_mistake_is_named(plan, package, words, complaint):
    with pytest.raises(InputError, match=complaint):
        plan(App(package), words)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--until done -- true", "need --app"),
        (f"--app {OWN} -d local", "--app is for phones"),
        (f"--app {OWN} --cores big", "do not go with --app"),
        (f"--app {OWN} --until (", "is no regular expression"),
        ("", "no command to run"),
    ],
)
def test_options_that_do_not_fit_are_refused_without_a_phone(options, complaint):
    assert complaint in profkit("record", *options.split(), status=2).stderr


def test_an_extra_that_names_a_placed_file_gets_its_path_in_the_app(plan):
    made = plan(App(OWN, place=["m.pte"]), "--es model ./m.pte --ei offset -1")
    assert words_of(made) == f"--es model /data/data/{OWN}/files/m.pte --ei offset -1"


def test_minibench_is_known_by_its_package_too_and_takes_a_tokenizer(plan):
    made = plan(App("org.pytorch.minibench"), "tokenizer.bin m.pte")
    assert words_of(made) == "--es model_dir /work --es tokenizer_path tokenizer.bin"


def test_two_versions_of_a_delegate_each_keep_their_library(plan):
    settings = '{\n  // "delegate_path": "gone/libnpu.so"\n  delegate_path: "%s"\n}'
    Path("new/npu.json").write_text("\ufeff" + settings % "libnpu.so", "utf-8")
    Path("npu.json").write_text(settings % "old/libnpu.so")
    Path("vendor.json").write_text(settings % "/vendor/lib64/libvendor.so")
    made = plan(App("tflite-latency"), "new/npu.json npu.json vendor.json")

    assert made.placed == {
        "files/libnpu.so": Path("new/libnpu.so").absolute(),
        "files/2-libnpu.so": Path("old/libnpu.so").absolute(),
    }
    paths = [f"{FILES}/libnpu.so", f"{FILES}/2-libnpu.so", "/vendor/lib64/libvendor.so"]
    assert [Path(p).read_text() for p in made.extras[0].parts] == [settings % p for p in paths]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"300 300 I lowmemorykiller: Killing '{OWN}' (42), uid 10100, adj 0", "low-memory"),
        (f"900 950 I ActivityManager: Killing 42:{OWN}/u0a100 (adj 0): low memory", "low-memory"),
        (f"900 950 I ActivityManager: Killing 42:{OWN}/u0a100 (adj 0): stop {OWN}", "no-result"),
        (f"300 300 I lowmemorykiller: Kill '{OWN}.two' (421), uid 10101", "no-result"),
        ("421 421 F libc    : Fatal signal 6 (SIGABRT), code -1 (SI_QUEUE)", "no-result"),
        (" 42  57 F libc    : Fatal signal 6 (SIGABRT), code -1 (SI_QUEUE)", "crash"),
    ],
)
def test_only_lines_about_the_apps_own_process_give_a_cause(line, cause):
    assert read_ending(Ending(status=2), 42, f"12-25 11:31:25.004 {line}\n", "").cause == cause
