"""However a benchmark ends, the exit code says so, the run is kept, and nothing keeps running."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import profkit as api
from tests.support.cli import COMMAND, profkit, report_json, warning_codes
from tests.support.phone import wait_until

RUN = Path("run")
local_only = pytest.mark.parametrize("target", ["local"], indirect=True)  # See test_faults.py.


@pytest.fixture
def subject(target, subject_for, tmp_path):
    return shutil.copy(subject_for(target.toolchain), tmp_path / "device")


def manifest():
    return json.loads((RUN / "run.json").read_text())


def hottest():
    return report_json(RUN)["events"][0]["functions"][0]["name"]


@contextmanager
def hanging(target, subject):
    command = [*COMMAND, "record", "-d", target.serial, "-o", RUN, subject, "hang"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert "Running the benchmark\n" in process.stderr
            wait_until(lambda: sum(" hang" in each for each in target.processes()) > 1, "its fork")
            yield process
            process.wait(120)
        finally:
            process.kill()


def test_a_crash_names_its_signal_and_keeps_the_samples(target, subject):
    done = profkit("record", "-d", target.serial, "-o", RUN, "--", subject, "crash", status=4)

    assert "killed by SIGSEGV" in done.stderr
    assert (RUN / "stdout.txt").read_text() == "about to crash\n"
    assert (manifest()["ending"]["status"], manifest()["complete"]) == (139, True)
    assert hottest() == "burn"
    assert (RUN / "report.html").exists()


def test_an_exit_status_is_kept_even_if_it_looks_like_a_signal(target, subject):
    with pytest.raises(api.BenchmarkError, match="exited with status 139") as raised:
        api.record([subject, "exit", "139"], device=target.serial, profiler="none")

    assert (raised.value.run / "stderr.txt").read_text() == "giving up\n"


def test_a_script_that_kills_its_own_group_harms_no_profiler(target):
    script = "trap : TERM; sleep 60 & kill 0; exit 7"

    with pytest.raises(api.BenchmarkError, match="exited with status 7"):
        api.record(["sh", "-c", script], device=target.serial, profiler="simpleperf")


def test_a_benchmark_that_is_stopped_has_not_ended_and_one_that_interrupts_itself_has(target):
    script = "(sleep 1; kill -s CONT $$) & kill -s STOP $$; kill -s INT $$"

    done = profkit(
        "record", "-d", target.serial, "--profiler", "none", "sh", "-c", script, status=4
    )

    assert "killed by SIGINT" in done.stderr


def test_a_lost_exit_status_is_no_success():
    with pytest.raises(api.BenchmarkError, match="without an exit status"):
        api.record(["sh", "-c", "kill -9 $PPID"], device="local", profiler="none")


@local_only
def test_a_timeout_stops_even_a_stubborn_benchmark_and_its_daemon(target, subject):
    done = profkit(
        "record", "-d", target.serial, "-o", RUN, "--timeout", 1, subject, "hang", status=4
    )

    assert "timed out after 1 s" in done.stderr
    assert not target.processes()
    assert hottest() == "burn"


@local_only
def test_an_interrupt_stops_everything_and_keeps_the_samples(target, subject):
    with hanging(target, subject) as process:
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()

    assert process.returncode == 130, errors
    assert not target.processes()
    assert "interrupted" in warning_codes(report_json(RUN))
    assert hottest() == "burn"


@local_only
def test_a_second_interrupt_leaves_at_once_and_still_nothing_keeps_running(target, subject):
    with hanging(target, subject) as process:
        process.send_signal(signal.SIGINT)
        assert any(line.startswith("Stopping") for line in process.stderr)
        process.send_signal(signal.SIGINT)

    assert process.returncode == 130
    wait_until(lambda: not target.processes(), "everything to stop", 30)


@local_only
def test_everything_stops_when_profkit_is_killed(target, subject):
    with hanging(target, subject) as process:
        process.kill()

    wait_until(lambda: not target.processes(), "everything to stop", 60)
    assert "incomplete-run" in warning_codes(report_json(RUN))


@local_only
def test_a_benchmark_that_reads_its_input_gets_end_of_file(target, subject):
    run = api.record([subject, "stdin"], device=target.serial, profiler="none").path

    assert (run / "stdout.txt").read_text() == "-1\n"
