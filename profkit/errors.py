"""Failures that a user can act on. A message says what failed, why, and what to try."""


class ProfkitError(Exception):
    """Base of every error that profkit raises on purpose."""

    exit_code = 2


class InputError(ProfkitError):
    """Bad usage, or a file that cannot be read."""


class DeviceError(ProfkitError):
    """The device, the connection to it, or a profiler failed."""

    exit_code = 3


class BenchmarkError(ProfkitError):
    """The benchmark failed, crashed or timed out."""

    exit_code = 4
