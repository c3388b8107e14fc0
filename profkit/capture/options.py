"""What a user can choose about a recording."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from profkit.errors import InputError

LOCAL = "local"
DEFAULT_EVENT = "cpu-clock"
DEFAULT_FREQUENCY = 1000
DEFAULT_TIMEOUT = 600.0


class Profiler(StrEnum):
    AUTO = "auto"  # Both, going without perfetto where there is none.
    BOTH = "both"
    SIMPLEPERF = "simpleperf"
    PERF = "perf"  # The same as SIMPLEPERF: whichever the device has.
    PERFETTO = "perfetto"
    NONE = "none"

    @property
    def samples(self) -> bool:
        return self not in (Profiler.PERFETTO, Profiler.NONE)

    @property
    def traces(self) -> bool:
        return self in (Profiler.AUTO, Profiler.BOTH, Profiler.PERFETTO)


class CallGraph(StrEnum):
    DWARF = "dwarf"
    FP = "fp"


@dataclass(frozen=True)
class RecordOptions:
    device: str | None = None  # A serial or LOCAL. None is ANDROID_SERIAL, else the only phone.
    output: Path | None = None  # The run folder. None is a new one under traces/.
    force: bool = False
    push: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float = DEFAULT_TIMEOUT  # Seconds; 0 is none.
    profiler: Profiler = Profiler.AUTO
    events: Sequence[str] = (DEFAULT_EVENT,)
    frequency: int = DEFAULT_FREQUENCY
    call_graph: CallGraph = CallGraph.DWARF
    perfetto_config: Path | None = None
    simpleperf: str | None = None  # A host file to push and use, or "ndk".
    runtime_profiling: bool = True

    def __post_init__(self) -> None:
        if self.frequency < 1:
            raise InputError(f"the frequency is {self.frequency}; give 1 or more samples a second.")
        if not 0 <= self.timeout < 10**6:
            raise InputError(f"the timeout is {self.timeout}; give seconds, or 0 for none.")
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise InputError(f"{name!r} cannot name an environment variable. Use NAME=VALUE.")
        if self.perfetto_config and not self.profiler.traces:
            raise InputError(f"a perfetto config has no use with --profiler {self.profiler}.")
