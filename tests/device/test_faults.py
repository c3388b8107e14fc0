"""Each fault ends with its exit code and remedy, keeps what was captured, and leaves nothing."""

import random
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest

import profkit as api
from profkit.capture import adb, leftovers, lock
from tests.support.cli import profkit
from tests.support.faults import FAULTS, replaced
from tests.support.phone import wait_until
from tests.support.programs import ARM64
from tests.support.rig import Rig


@pytest.fixture(scope="module")
def shared_rig(booted_phone, subject_for, tmp_path_factory):
    """One for all faults, so that each is also the next run of the one before."""
    folder = tmp_path_factory.mktemp("faults")
    with Rig(booted_phone, subject_for(ARM64), folder, random.Random()) as rig:
        yield rig


@pytest.fixture
def rig(phone, shared_rig, monkeypatch):
    for name in ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK", "ANDROID_HOME"):
        monkeypatch.delenv(name, raising=False)
    shared_rig.random.seed(0)
    return shared_rig


@pytest.mark.parametrize("inject", FAULTS, ids=lambda inject: inject.__name__)
def test_fault(rig, inject):
    inject(rig)

    rig.check()


def test_a_phone_that_freezes_is_given_up(rig):
    hurried = pytest.MonkeyPatch()

    def freeze():
        wait_until(lambda: rig.phone.shell("pgrep -f 'slee[p] 600$'"), "the benchmark")
        hurried.setattr(lock, "PATIENCE", 1)
        hurried.setattr(adb, "SILENCE_TIMEOUT", 1)
        hurried.setattr(leftovers, "RECONNECT_TIMEOUT", 0)
        rig.phone.process.send_signal(signal.SIGSTOP)

    threading.Thread(target=freeze).start()
    try:
        with pytest.raises(api.DeviceError, match="has not answered"):
            api.record(["sleep", "600"], profiler="none", timeout=0)
    finally:
        hurried.undo()
        rig.phone.process.send_signal(signal.SIGCONT)

    rig.next_run_works()
    rig.check()


def test_a_core_that_cannot_be_had_is_not_the_benchmarks_failure(rig):
    refusal = "#!/bin/sh\necho 'taskset: failed to set affinity: Invalid argument' >&2; exit 1"
    with replaced(rig, "taskset", refusal):
        rig.record("--cores", 1, "true", ends=(3, "failed to set affinity", "other --cores"))

    rig.check()


@contextmanager
def attached(server, answers):
    """A device that gives the real adb server these answers, and then falls silent."""

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as connection:
            for answer in answers:
                connection.recv(4096)
                connection.sendall(answer)
                time.sleep(0.2)  # For the whole of its reply to come.
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        serial = f"127.0.0.1:{listener.getsockname()[1]}"
        with subprocess.Popen(server.command("connect", serial)) as connecting:
            try:
                yield serial
            finally:
                server.adb("disconnect", serial, check=False)
                connecting.kill()


# The virtual phone's adbd asks for no key, so this is a challenge in adb's wire format.
AUTH = 0x48545541
CHALLENGE = struct.pack("<6I", AUTH, 1, 0, 20, 0, AUTH ^ 0xFFFFFFFF) + bytes(20)


@pytest.mark.parametrize(
    ("answers", "state", "remedy"),
    [
        ([CHALLENGE] * 2, "unauthorized", "accept the USB debugging prompt"),
        ([], "offline", "Plug it"),
    ],
    ids=["unauthorized", "offline"],
)
def test_a_phone_that_is_not_ready(phone, answers, state, remedy):
    with attached(phone.server, answers) as serial:
        wait_until(lambda: f"{serial}\t{state}" in phone.server.adb("devices"), state, 20)

        assert remedy in profkit("record", "-d", serial, "true", status=3).stderr


def test_one_of_two_phones_must_be_chosen(phone):
    alias = f"localhost:{phone.port}"
    phone.server.adb("connect", alias)
    try:
        assert "Pick one with -d" in profkit("record", "true", status=3).stderr
    finally:
        phone.server.adb("disconnect", alias)
