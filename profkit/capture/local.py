"""This Linux machine, as a device."""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from profkit.capture.device import STDERR, STDOUT, Device, OnBytes, Process
from profkit.capture.options import LOCAL
from profkit.errors import DeviceError
from profkit.tools.files import draft_of


class LocalDevice(Device):
    serial = LOCAL
    is_local = True

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise DeviceError("`-d local` works only on Linux. Attach a phone, or an emulator.")
        # Scripts are run from here, so it must be a folder that no other user can have made.
        self._folder = tempfile.TemporaryDirectory(prefix="profkit-", ignore_cleanup_errors=True)
        self.home = self._folder.name

    def start(self, command: str) -> Process:
        return _Child(command)

    def push(self, source: BinaryIO, target: str, on_bytes: OnBytes = lambda size: None) -> None:
        path = Path(target)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.read())
        path.chmod(0o755)

    def pull(self, source: str, target: Path, on_bytes: OnBytes) -> None:
        with draft_of(target) as draft:
            shutil.copyfile(source, draft)
            draft.replace(target)
        on_bytes(target.stat().st_size)

    def comes_back(self, seconds: float) -> bool:
        return True


class _Child(Process):
    def __init__(self, command: str) -> None:
        # In its own session, Ctrl-C reaches only profkit, which then stops things in order.
        pipe = subprocess.PIPE
        self._child = child = subprocess.Popen(
            ["sh", "-c", command], 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        assert child.stdin and child.stdout and child.stderr
        self._stdin = child.stdin
        self._open = {child.stdout: STDOUT, child.stderr: STDERR}

    def write(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._stdin.write(data)

    def read(self, timeout: float) -> tuple[int, bytes]:
        for pipe in select.select(list(self._open), [], [], timeout)[0]:
            if data := os.read(pipe.fileno(), 1 << 16):
                return self._open[pipe], data
            pipe.close()
            del self._open[pipe]
        if not self._open:
            self.status = self._child.wait()
        return STDOUT, b""

    def close(self) -> None:
        for pipe in (self._stdin, *self._open):
            pipe.close()
