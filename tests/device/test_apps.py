"""App runs, through the real adb, simpleperf and perfetto, against stand-ins for the framework."""

import gzip
import json
import re
import subprocess
import time
from pathlib import Path

import pytest

import profkit as api
from tests.support import needs
from tests.support.cli import COMMAND, profkit, report_json
from tests.support.framework import (
    DELEGATE_PERFORMANCE,
    MINIBENCH,
    OWN_APP,
    build_apk,
    build_library,
    framework_on,
)
from tests.support.phone import wait_until

DONE = "all (done|over)"


@pytest.fixture(scope="module")
def framework(booted_phone, tmp_path_factory):
    with framework_on(booted_phone, tmp_path_factory.mktemp("framework")):
        yield


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library") / "libmodel.so")


@pytest.fixture
def android(phone, framework):
    """However a test's recordings end, they must leave nothing behind."""
    yield phone
    assert not leftovers(phone) or not leftovers(phone)  # A second look, for what was just dying.


@pytest.fixture
def own_apk(library):
    return build_apk(Path("own.apk"), library, OWN_APP, [".Main", ".Other"])


def leftovers(phone):
    listing = phone.as_root(
        "ps -Awo STAT,CMDLINE; find /data/data /data/local/tmp -type f ! -path '*/profkit/files/*'"
    )
    ours = r"^(?!Z|.*ps -A).*(com\.example|org\.|logcat|simpleperf|perfetto |/runs/|etdump)"
    return re.findall(f"{ours}.*", listing, re.MULTILINE)


def time_to_start(phone):
    """Ample for an app, on a virtual phone that is as slow as its host is busy."""
    started = time.monotonic()
    phone.shell("am get-current-user")
    return 3 + 25 * (time.monotonic() - started)


def unprofiled(*words, **app):
    return api.record(words, app=api.App(**app), profiler="none", output="run", force=True)


def metrics(report):
    return {(m["case"], m["name"]): m["values"] for m in report.to_dict()["metrics"]}


def manifest():
    return json.loads(Path("run/run.json").read_text())


def log():
    return Path("run/results/logcat.txt").read_text()


def test_minibench_is_profiled_timed_and_symbolized_from_its_apk(android, library):
    apk = build_apk(Path("minibench.apk"), library, MINIBENCH, [".BenchmarkActivity"])
    Path("mv3.pte").write_bytes(b"\0\0\0\0ET12")
    options = ["--app", "minibench", "--apk", apk, "-o", "run", "--launches", 1, "-f", 200]
    profkit("record", *options, "mv3.pte", "--ei", "num_iter", 50)

    apk.unlink()
    report = report_json("run")
    hottest = report["events"][0]["functions"][0]
    assert (hottest["name"], Path(hottest["binary"]).name) == ("multiply_rows", "libmodel.so")
    assert [span["count"] for span in report["spans"] if span["name"] == "forward"] == [50]

    timed = json.loads(Path("run/launches/1/results/benchmark_results.json").read_text())
    measured = {(m["case"], m["name"]): m["values"] for m in report["metrics"]}
    assert measured["mv3", "latency"] == [pytest.approx(timed[-1]["actualValue"] * 1e6)]
    assert measured["process", "peak_memory"][0] > 1 << 20
    assert manifest()["launch_mode"] == "app"
    assert manifest()["pushed"][-1]["device"].endswith("/base.apk")
    # Only the APK has the lines: simpleperf saves no more than names.
    assert b"libmodel.c" in gzip.decompress(Path("run/symbols.json.gz").read_bytes())


def test_minibench_hands_over_its_etdump_and_can_read_a_large_model(android, library):
    apk = build_apk(Path("minibench.apk"), library, MINIBENCH, [".BenchmarkActivity"])
    etdump = needs.recording("executorch/mm_portable.etdump")
    android.push(etdump, "/tmp/etdump")
    android.as_root("mv /tmp/etdump /data/system")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("profkit.capture.transfer._LARGEST_COPY", 10)
        words = [etdump.with_suffix(".pte"), "--ei", "num_iter", "1"]
        report = unprofiled(*words, package=MINIBENCH, apk=apk)
    android.as_root("rm /data/system/etdump")
    expected = api.load(etdump, etdump.with_suffix(".pte")).to_dict()["operators"]
    assert report.to_dict()["operators"] == expected != []


def test_the_delegate_benchmark_needs_only_settings_and_their_libraries(android, library):
    activities = [".BenchmarkLatencyActivity", ".BenchmarkAccuracyActivity"]
    apk = build_apk(Path("dpb.apk"), library, DELEGATE_PERFORMANCE, activities)
    Path("libnpu.so").write_text("code")
    Path("npu.json").write_text('{"delegate": "NONE", "delegate_path": "/elsewhere/libnpu.so"}')
    Path("gpu.json").write_text('{"delegate": "GPU"}')

    found = metrics(
        unprofiled("npu.json", "gpu.json", "libnpu.so", package="tflite-latency", apk=apk)
    )
    assert {name for case, name in found if case == "mobilenet_v1_1.0_224"} == {
        "latency",
        "latency of GPU (gpu.json)",
        "latency of NONE (default_delegate)",
    }
    found = metrics(unprofiled("gpu.json", package="tflite-accuracy"))
    assert found["mobilenet_v1_1.0_224", "ok"] == [0]
    assert ("process", "latency") not in found

    Path("gpu.json").write_text("not JSON")
    with pytest.raises(api.BenchmarkError, match=r"(?s)ended without its result.*Failed to load"):
        unprofiled("gpu.json", package="tflite-latency")


def test_an_app_gets_its_extras_and_files_and_compares_with_a_shell_run(android, own_apk):
    Path("my model.bin").write_text("weights")
    Path("vocabulary.txt").write_text("new words")
    theirs = f"/data/data/{OWN_APP}/files/vocabulary.txt"
    android.as_root(f"mkdir -p {Path(theirs).parent.as_posix()}; echo their words >{theirs}")
    text = "it's $(all) \\n one; value"
    words = ["--es", "model", "my model.bin", "--es", "prompt", text, "--efa", "scales", "1,0.5"]
    Path("fast").touch()
    words += ["--es", "mode", "fast"]
    report = unprofiled(
        *words, package=OWN_APP, apk=own_apk, activity="Other", place=["vocabulary.txt"], until=DONE
    )

    for line in (f"--es prompt {text}", "--efa scales 1,0.5", "read 'weights'", "read 'new words'"):
        assert line in log()
    assert "--es mode fast\n" in log()
    assert "Start proc" in log()
    assert "private business" not in log()
    assert (
        android.as_root(f"cat {theirs}; rm {theirs} {Path(theirs).parent}/out.json")
        == "their words\n"
    )

    line = '{"profkit_metric": "latency", "unit": "ms", "value": 2}'
    shell = api.record(["echo", line], device="local", profiler="none")
    [in_app] = metrics(report)["inference", "latency"]
    [why] = [w for w in api.compare(shell, report).warnings if w.code == "different-launch-mode"]
    assert "2.00 ms in the shell" in why.message
    assert f"in the app ({in_app / 2e6 - 1:+.1%})" in why.message
    assert "Android gives an app its cores" in why.message


@pytest.mark.parametrize(
    ("fate", "message", "lines"),
    [
        ("segv", "crashed with SIGSEGV", ["F libc    : Fatal signal 11", "#00 pc"]),
        ("throw", "crashed with an uncaught exception", ["IllegalStateException: no such backend"]),
        (
            "bloat",
            "was killed by Android for lack of memory",
            ["lowmemorykiller: Kill", "has died"],
        ),
        ("hang", "timed out without its result after", ["waiting for the accelerator"]),
    ],
)
def test_each_failure_has_its_own_message_and_log_lines(android, own_apk, fate, message, lines):
    options = ["--app", OWN_APP, "--apk", own_apk, "--result", "files/out.json", "-o", "run"]
    options += ["--profiler", "none", "--timeout", time_to_start(android) if fate == "hang" else 0]
    error = profkit("record", *options, "--", "--es", "fate", fate, status=4).stderr
    summary, *quoted = error[error.index("error: ") :].splitlines()
    assert f"the app {message}" in summary
    for line in lines:
        assert any(line in each for each in quoted)
    assert manifest()["complete"]


def test_a_release_build_can_be_timed_but_not_profiled(android, library):
    apk = build_apk(Path("release.apk"), library, OWN_APP, [".Main"], access="")
    error = profkit("record", "--app", OWN_APP, "--apk", apk, "--until", DONE, status=3).stderr
    assert f"error: {OWN_APP} is neither debuggable nor profileable" in error
    assert f"\n  run-as: package not debuggable: {OWN_APP}\n  simpleperf_app_runner: " in error
    assert ("inference", "latency") in metrics(unprofiled(package=OWN_APP, until=DONE))
    android.as_root(f"rm /data/data/{OWN_APP}/files/out.json")


def test_a_xiaomi_with_android_11_installs_an_app_and_explains_its_refusal(android, library):
    apk = build_apk(Path("xiaomi.apk"), library, OWN_APP, [".Main", ".Xiaomi"], access="")
    quirks = "/data/system/no-grants /data/system/android-11"
    android.as_root(f"touch {quirks}")
    try:
        with pytest.raises(api.DeviceError, match=r"(?s)Add <profileable.*isn't profileable"):
            api.record(app=api.App(OWN_APP, apk, until=DONE))
    finally:
        android.as_root(f"rm {quirks}")


def test_the_delegate_benchmark_is_timed_as_its_project_builds_it(android, library):
    activities = [".BenchmarkLatencyActivity", ".BenchmarkAccuracyActivity"]
    apk = build_apk(Path("opt.apk"), library, DELEGATE_PERFORMANCE, activities, access="")
    Path("gpu.json").write_text('{"delegate": "GPU"}')

    report = api.record(["gpu.json"], app=api.App("tflite-latency", apk), output="run")

    folder = f"/data/data/{DELEGATE_PERFORMANCE}/files/delegate_performance_result"
    own = json.loads(android.as_root(f"cat {folder}/latency/report.json; rm -r {folder}"))
    target, reference = (
        [pytest.approx(each["metrics"]["inference_latency_average_us"]["value"] * 1e3, rel=1e-4)]
        for each in own["reports"][0]["metrics"]
    )
    assert metrics(report)["mobilenet_v1_1.0_224", "latency"] == target
    assert metrics(report)["mobilenet_v1_1.0_224", "latency of default_delegate"] == reference
    assert "not-debuggable" in {warning.code for warning in report.warnings}
    with pytest.raises(api.DeviceError, match='android:debuggable="true"'):
        api.record(["gpu.json"], app=api.App("tflite-accuracy"))


def test_what_cannot_be_installed_or_reached_is_refused_before_the_launch(android, library):
    def refusal(kind, apk=None, package=OWN_APP, **app):
        with pytest.raises(kind) as raised:
            api.record(app=api.App(package, apk, **app))
        return str(raised.value)

    assert "is not installed" in refusal(api.InputError, package="com.example.absent")
    x86 = build_apk(Path("x86.apk"), library, OWN_APP, [".Main"], abi="x86")
    assert "NO_MATCHING_ABIS" in refusal(api.DeviceError, x86)
    apk = build_apk(Path("profileable.apk"), library, OWN_APP, [".Main"], access="profileable")
    assert "it is not com.example.other" in refusal(api.InputError, apk, "com.example.other")
    assert "no activity .Absent" in refusal(api.InputError, activity=".Absent")
    assert "its own files are out of reach" in refusal(api.DeviceError, result="files/out.json")


def test_an_activity_that_does_not_start_leaves_no_profiler_waiting(android, own_apk):
    app = api.App(OWN_APP, own_apk, ".Internal")
    with pytest.raises(api.BenchmarkError, match=r"(?s)could not be started.*not exported from"):
        api.record(app=app, profiler="simpleperf")


def test_a_host_that_is_killed_leaves_no_app_running(android, own_apk):
    Path("vocabulary.txt").touch()
    options = ["--app", OWN_APP, "--apk", own_apk, "--place", "vocabulary.txt", "-o", "run"]
    command = [*COMMAND, "record", *options, "--profiler", "none", "--", "--es", "fate", "hang"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recording:
        wait_until(lambda: android.shell(f"pidof {OWN_APP}"), "the app")
        recording.kill()
    wait_until(lambda: not android.shell(f"pidof {OWN_APP}"), "the app to stop", 20)
    api.record(["true"], profiler="none")  # Fetches what the killed one had captured.
    assert "Start proc" in log()
