"""What can go wrong in a recording. Each fault is injected into a `Rig`, and checks the outcome."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from shlex import join, quote

from tests.support.cli import COMMAND
from tests.support.needs import tool
from tests.support.rig import DEADLINE, HOME

FAULTS = []
_BALLAST = "/data/local/tmp/ballast"
_LEAVE_LARGE_RESULT = 'echo result; truncate -s 6M "$PROFKIT_RESULTS/large"'
# Leaves the number of KiB in $1 free.
_FILL_DISK = (
    f"fallocate -l $(($(stat -f -c %a /data) * 4 - $1))k {_BALLAST}; "
    f'[ "$1" = 0 ] && cat /dev/zero >>{_BALLAST}; true'
)


def fault(inject):
    FAULTS.append(inject)
    return inject


@contextmanager
def new_file(rig, mebibytes):
    """One that the phone has not cached."""
    path = rig.new_path("model")
    path.write_bytes(os.urandom(16) + bytes(mebibytes << 20))
    yield path
    path.unlink()


@contextmanager
def replaced(rig, program, script=None):
    """Without a script, the phone does not have the program."""
    paths = [f"{folder}/{program}" for folder in ("/system/bin", "/usr/bin")]
    each = f"for path in {join(paths)}; do"
    stand_in = f"echo {quote(script)} >{paths[0]}; chmod 755 {paths[0]}" if script else ""
    rig.phone.as_root(f"{each} mv $path $path.away 2>/dev/null || true; done; {stand_in}")
    try:
        yield
    finally:
        rig.phone.as_root(f"{each} rm -f $path; mv $path.away $path 2>/dev/null || true; done")


def check_large_result(recording):
    assert recording.text("stdout.txt") == "result\n"
    assert (recording.run / "results/large").stat().st_size == 6 << 20
    (recording.run / "results/large").unlink()


@fault
def cut_during_the_push(rig):
    with new_file(rig, 200) as model, rig.recording("cat", model) as recording:
        recording.reach("Pushing")
        time.sleep(rig.random.random() / 4)
        rig.phone.disconnect()
        recording.ends(3, "was lost", "Check the cable")
    rig.phone.connect()
    assert not recording.run.exists()
    rig.next_run_works()


@fault
def cut_during_the_recording(rig):
    with rig.hanging("both") as recording:
        rig.phone.disconnect()
        recording.reach("Waiting for the device to come back")
        rig.phone.connect()
        recording.ends(3, "was lost", "Check the cable")
    assert recording.hottest() == "burn"
    assert (recording.run / "trace.pftrace").stat().st_size


@fault
def cut_during_the_pull(rig):
    with rig.recording("sh", "-c", _LEAVE_LARGE_RESULT) as recording:
        recording.reach("Pulling")
        rig.phone.disconnect()
        recording.reach("Waiting for the device to come back")
        rig.phone.connect()
        recording.ends(3, "was lost", "Check the cable")
    check_large_result(recording)


@fault
def interrupted_during_the_pull(rig):
    with rig.recording("sh", "-c", _LEAVE_LARGE_RESULT) as recording:
        recording.reach("Pulling")
        recording.process.terminate()
        recording.ends(130)
    check_large_result(recording)
    assert (recording.run / "report.html").exists()


@fault
def reboot(rig):
    with rig.hanging("both") as recording:
        rig.phone.go_down()
        recording.ends(3, "was lost", "keeps its captures")
    rig.phone.boot()
    rig.install_power_service()
    rig.next_run_works()
    assert recording.text("stdout.txt") == "hanging\n"
    assert recording.hottest() == "burn"
    assert {"incomplete-run", "damaged-file"} <= recording.warnings()


@fault
def profkit_killed(rig):
    with rig.hanging("simpleperf") as recording:
        recording.process.kill()
    rig.next_run_works()
    assert recording.hottest() == "burn"
    assert "incomplete-run" in recording.warnings()


@fault
def profkit_killed_at_any_moment(rig):
    steps = ["Connecting", "Checking which", "Turning on", "Starting", "Running", "Pulling"]
    with rig.recording("--launches", 1, rig.subject, "burn", 1, profiler="perfetto") as recording:
        recording.reach(rig.random.choice(steps))
        time.sleep(rig.random.random() / 2)
        recording.process.kill()
    rig.next_run_works()


@fault
def supervisor_killed(rig):
    """As when adbd restarts, and takes its children along."""
    with rig.hanging("none") as recording:
        rig.phone.shell("pkill -KILL -f 'supervis[e].sh'")
        recording.ends(3, "broke off")
    assert recording.text("stdout.txt") == "hanging\n"


@fault
def lock_lost(rig):
    with rig.hanging("none") as recording:
        rig.phone.shell("pkill -KILL -f 'und[o].sh'")
        recording.ends(3, "the lock on", "Run again")
    assert recording.text("stdout.txt") == "hanging\n"


@fault
def device_full_before_the_push(rig):
    rig.phone.shell(f"rm -f {HOME}/files/*; set 2000; {_FILL_DISK}")
    try:
        with new_file(rig, 8) as model:
            rig.record("cat", model, ends=(3, "No space left", "may be deleted"))
    finally:
        rig.phone.shell(f"rm {_BALLAST}")


@fault
def device_fills_up_during_the_run(rig):
    try:
        command = ["sh", "-c", f"echo result; {_FILL_DISK}", "sh", 0]
        recording = rig.record(*command, ends=(3, "No space left", "may be deleted"))
    finally:
        rig.phone.shell(f"rm {_BALLAST}")
    assert recording.text("stdout.txt") == "result\n"
    assert "incomplete-run" in recording.warnings()


@fault
def host_full(rig):
    """On a small disk in a mount namespace, so the next run, once there is room, is in it too."""
    disk, copy = rig.new_path("disk"), rig.new_path("run")
    disk.mkdir()
    record = join([*COMMAND, "record", "--profiler", "none", "-o"])
    script = f"""
    mount -t tmpfs -o size=8m none "$0" && cd "$0" && fallocate -l 7m ballast
    {record} run sh -c 'truncate -s 2M "$PROFKIT_RESULTS/large"'; echo "status $?"
    rm ballast && {record} next true && cp -r run "$1"
    """
    command = [tool("unshare"), "--map-root-user", "--mount", "sh", "-c", script, disk, copy]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert (done.returncode, done.stdout[:9]) == (0, "status 2\n"), done.stderr
    assert "No space left on device. Make room there" in done.stderr
    assert (copy / "results/large").stat().st_size == 2 << 20


@fault
def benchmark_hangs(rig):
    words, ends = ["--timeout", 3, rig.subject, "hang"], (4, "timed out after 3", "Raise --timeout")
    recording = rig.record(*words, profiler="simpleperf", ends=ends)
    assert recording.text("stdout.txt") == "hanging\n"
    assert recording.hottest() == "burn"


@fault
def benchmark_forks_and_reads_its_input(rig):
    assert rig.record(rig.subject, "stdin", ends=[0]).text("stdout.txt") == "-1\n"


@fault
def benchmark_floods_its_output(rig):
    recording = rig.record(rig.subject, "flood", 48, ends=(0, "48 MiB", "print less"))
    output = recording.text("stdout.txt")
    assert (output[:6], output[-5:]) == ("first\n", "last\n")
    assert len(output) < 3 << 20


@fault
def simpleperf_missing(rig):
    with replaced(rig, "simpleperf"):
        rig.record("true", profiler="auto", ends=(3, "has no simpleperf", "ANDROID_NDK_HOME"))


@fault
def simpleperf_refused(rig):
    refusal = "simpleperf E event_fd.cpp:99] open perf_event_file failed: Permission denied"
    with replaced(rig, "simpleperf", f"#!/bin/sh\necho '{refusal}' >&2; exit 1"):
        rig.record("true", profiler="auto", ends=(3, "Permission denied", "perf_harden"))


@fault
def simpleperf_killed(rig):
    with rig.hanging("simpleperf") as recording:
        rig.phone.shell("pkill -KILL -x simpleperf")
        recording.ends(3, "simpleperf failed", "sampler.log")
    assert recording.hottest() == "burn"


@fault
def perfetto_missing(rig):
    with replaced(rig, "perfetto"):
        rig.record("true", profiler="both", ends=(3, "has no perfetto", "--profiler simpleperf"))


@fault
def perfetto_without_its_service(rig):
    script = '#!/bin/sh\nPERFETTO_CONSUMER_SOCK_NAME=/nowhere exec /usr/bin/perfetto.away "$@"'
    with replaced(rig, "perfetto", script):
        ends = (3, "perfetto failed", "--profiler simpleperf")
        recording = rig.record("echo", "result", profiler="perfetto", ends=ends)
    assert recording.text("stdout.txt") == "result\n"


@fault
def interrupted(rig):
    with rig.hanging("both") as recording:
        recording.process.send_signal(rig.random.choice([signal.SIGINT, signal.SIGTERM]))
        recording.ends(130)
    assert recording.hottest() == "burn"
    assert "interrupted" in recording.warnings()
