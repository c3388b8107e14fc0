"""The runtimes that profkit knows."""

from profkit.model.profile import Profile
from profkit.runtimes import (
    delegate_performance,
    executorch,
    gbench,
    iree,
    litert,
    metric_lines,
    minibench,
    onnxruntime,
    xnnpack,
)
from profkit.runtimes.runtime import Console, Instrumentation, Launch, Runtime

# The first whose signature is found reads a file. IREE prints what Google Benchmark does and more,
# and any of them may print metric lines too.
RUNTIMES: tuple[Runtime, ...] = (
    executorch.RUNTIME,
    minibench.RUNTIME,
    delegate_performance.RUNTIME,
    litert.RUNTIME,
    iree.RUNTIME,
    onnxruntime.RUNTIME,
    xnnpack.RUNTIME,
    gbench.RUNTIME,
    Runtime("any", consoles=[Console("metric lines", metric_lines.MARKER, lambda text: Profile())]),
)


def instrument(launch: Launch) -> Instrumentation | None:
    """How to turn on the profiling of the known runtimes that a command runs, if there are any."""
    parts = [part for runtime in RUNTIMES if (part := runtime.instrument(launch))]
    if not parts:
        return None
    return Instrumentation(
        note=" ".join(part.note for part in parts),
        arguments=[word for part in parts for word in part.arguments],
        env={name: value for part in parts for name, value in part.env.items()},
        properties={name: value for part in parts for name, value in part.properties.items()},
        keep=[model for part in parts for model in part.keep],
        snapshot_maps=any(part.snapshot_maps for part in parts),
        insert_at=next((part.insert_at for part in parts if part.insert_at), None),
    )
