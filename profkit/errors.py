"""Failures that a user can act on. A message says what failed, why, and what to try."""

from enum import StrEnum
from pathlib import Path
from typing import Self, TypeVar

Choice = TypeVar("Choice", bound=StrEnum)


class ProfkitError(Exception):
    """Base of every error that profkit raises on purpose."""

    exit_code = 2

    def __init__(self, message: str, run: Path | None = None) -> None:
        super().__init__(message)
        self.run = run  # The folder of a recording that was saved despite the failure.
        self.reason = message  # Without where that folder is, for a caller that moves it.

    @classmethod
    def keeping(cls, run: Path, reason: str, quoted: str = "") -> Self:
        error = cls(f"{reason} What was captured is in {run}.{quoted}", run)
        error.reason = reason + quoted
        return error


class InputError(ProfkitError):
    """Bad usage, or a file that cannot be read."""


class DeviceError(ProfkitError):
    """The device, the connection to it, or a profiler failed."""

    exit_code = 3


class BenchmarkError(ProfkitError):
    """The benchmark failed, crashed or timed out."""

    exit_code = 4


def one_of(kind: type[Choice], value: str) -> Choice:
    try:
        return kind(value.lower())
    except ValueError:
        raise InputError(f"{value!r} is not one of {', '.join(kind)}.") from None
