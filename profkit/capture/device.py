"""What recording needs of a machine, be it a phone or this one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profkit.capture.hardware import SURVEY_SCRIPT, parse_survey
from profkit.errors import DeviceError
from profkit.runs.manifest import DeviceInfo

STDOUT, STDERR = 1, 2
COMMAND_TIMEOUT = 60.0

OnBytes = Callable[[int], None]


class ConnectionLostError(DeviceError):
    """The device was there, and no longer answers."""


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        return last_line(self.stderr or self.stdout) or f"exit status {self.status}"


class Process(ABC):
    """A command running on a device, in a session of its own."""

    status: int | None = None  # Set when it has ended and all its output is read.

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def read(self, timeout: float) -> tuple[int, bytes]:
        """A piece of STDOUT or STDERR. It is empty if none came in time, or the command ended."""

    @abstractmethod
    def close(self) -> None:
        """Its standard input ends."""


class Device(ABC):
    serial: str
    is_local: bool
    home: str  # profkit's own folder there.

    @abstractmethod
    def start(self, command: str) -> Process: ...

    @abstractmethod
    def push(self, source: BinaryIO, target: str, on_bytes: OnBytes = lambda size: None) -> None:
        """The file becomes executable, and its folders are made."""

    @abstractmethod
    def pull(self, source: str, target: Path, on_bytes: OnBytes) -> None:
        """`target` appears whole or not at all."""

    @abstractmethod
    def comes_back(self, seconds: float) -> bool:
        """Wait for a lost connection to return."""

    def shell(self, script: str, timeout: float = COMMAND_TIMEOUT) -> Output:
        """The script goes through standard input, because adb limits a command's length."""
        deadline = time.monotonic() + timeout
        output = {STDOUT: bytearray(), STDERR: bytearray()}
        process = self.start("sh")
        try:
            process.write(f"{{\n{script}\n}} </dev/null; exit\n".encode(errors="surrogateescape"))
            while process.status is None:
                if (left := deadline - time.monotonic()) <= 0:
                    raise ConnectionLostError(
                        f"{self.serial} did not finish `{script.strip().splitlines()[0][:60]}` "
                        f"within {timeout:.0f} s. Check the cable, or reboot the device."
                    )
                stream, data = process.read(left)
                output[stream] += data
        finally:
            process.close()
        return Output(process.status, *(text.decode(errors="replace") for text in output.values()))

    def run(self, script: str, purpose: str, timeout: float = COMMAND_TIMEOUT) -> str:
        """Like `shell`, but any failing command raises. `purpose` follows "cannot"."""
        output = self.shell(f"set -e\n{script}", timeout)
        if output.status:
            raise DeviceError(
                f"cannot {purpose} on {self.serial}: {explain(output.complaint, self)}"
            )
        return output.stdout

    @cached_property
    def info(self) -> DeviceInfo:
        return parse_survey(self.serial, self.shell(SURVEY_SCRIPT).stdout)


def explain(complaint: str, device: Device) -> str:
    if "No space left" in complaint:
        return f"{complaint}. Free some space; everything in {device.home} may be deleted."
    return f"{complaint}. `profkit doctor` checks the device."


def last_line(text: str) -> str:
    return next(iter(text.strip().splitlines()[-1:]), "").strip().rstrip(".")
