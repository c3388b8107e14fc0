"""The runtimes that profkit knows."""

from profkit.runtimes.runtime import Instrumentation, Launch, Runtime

RUNTIMES: tuple[Runtime, ...] = ()


def instrument(launch: Launch) -> Instrumentation | None:
    """How to turn on the profiling of the runtime that a command runs, if it is a known one."""
    return next(filter(None, (runtime.instrument(launch) for runtime in RUNTIMES)), None)
