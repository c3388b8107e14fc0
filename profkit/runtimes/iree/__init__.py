"""IREE: iree-benchmark-module, its device profiles, and the kernels inside a .vmfb."""

import re

from profkit.runtimes.iree import benchmark, device_profile, dispatches, kernels
from profkit.runtimes.runtime import Instrumentation, Launch, Runtime

# The tool refuses to take dispatch statistics beside any of these.
_OTHER_PROFILING = (
    "device_profiling_mode",
    "print_device_statistics",
    "device_capture_tool",
    "device_replay_output",
)


def _instrument(launch: Launch) -> Instrumentation | None:
    if not launch.runs("iree-benchmark-module") and not launch.mentions("iree-benchmark-module"):
        return None
    # On other drivers the flag may stop the benchmark. Releases without it ignore it.
    on_cpu = (launch.flag("device") or "local").startswith("local")
    free = on_cpu and all(launch.flag(name) is None for name in _OTHER_PROFILING)
    arguments = launch.unless_given(dispatch_statistics="true") if free else []
    timing = "timing each dispatch in an extra pass (--dispatch_statistics), and "
    return Instrumentation(
        f"IREE: {timing if arguments else ''}naming samples from the module's kernels.",
        arguments,
        keep=launch.flags("module"),
        snapshot_maps=on_cpu,
    )


RUNTIME = Runtime(
    "IREE",
    files=device_profile.FORMATS,
    consoles=[benchmark.CONSOLE],
    instrument=_instrument,
    operator_in=lambda function: function if dispatches.is_dispatch(function) else None,
    spinning=re.compile(r"^iree_(async_semaphore_multi_wait|processor_yield)$"),
    model=kernels.MODEL,
    model_suffixes=(".vmfb",),
    backend_in=lambda launch: (launch.flag("device") or "local-task").partition(":")[0],
)
