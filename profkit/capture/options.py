"""What a user can choose about a recording."""

import os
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
DEFAULT_COOL_TIMEOUT = 120.0
DEFAULT_LOCK_TIMEOUT = 1800.0
DEFAULT_CLOCK_PERCENT = 50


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
class App:
    """An Android app to record. The words of the command are then the activity's extras."""

    package: str  # Or a preset: "minibench", "tflite-latency" or "tflite-accuracy".
    apk: str | os.PathLike[str] | None = None  # To install first.
    activity: str = ""  # Empty for the preset's, else the launcher's.
    place: Sequence[str | os.PathLike[str]] = ()  # Files for the app's own `files` folder.
    result: str = ""  # A file to wait for and keep: in the app's own folder, or a full path.
    until: str = ""  # A regular expression for a log line to wait for.

    def __post_init__(self) -> None:
        if self.result.endswith(("/", "/.", "..")):
            raise InputError(f"--result takes a file, and {self.result} is a folder.")
        try:
            re.compile(self.until)
        except re.error as error:
            raise InputError(f"--until {self.until!r} is no regular expression: {error}.") from None


@dataclass(frozen=True)
class RecordOptions:
    app: App | None = None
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
    labels: Mapping[str, str] = field(default_factory=dict)  # Saved in the run, for dashboards.
    publish: str | None = None  # A URL to upload the finished run under.

    cores: str | None = None  # "big", "little", "prime", or a list such as "0,4-7".
    launches: int = 0  # Unprofiled ones, for timing, besides the profiled one.
    cool_below: float | None = None  # °C. None is a figure that suits the phone's sensor.
    cool_timeout: float = DEFAULT_COOL_TIMEOUT
    fixed_performance: bool = False
    lock_clocks: bool = False
    clock_percent: int = DEFAULT_CLOCK_PERCENT
    lock_timeout: float = DEFAULT_LOCK_TIMEOUT  # How long to wait for another run on the device.

    def __post_init__(self) -> None:
        if self.frequency < 1:
            raise InputError(f"the frequency is {self.frequency}; give 1 or more samples a second.")
        if not 0 <= self.timeout < 10**6:
            raise InputError(f"the timeout is {self.timeout}; give seconds, or 0 for none.")
        if self.launches < 0 or not 0 < self.clock_percent <= 100:
            raise InputError("launches must be 0 or more, and the clock percent from 1 to 100.")
        if self.device == LOCAL and (self.fixed_performance or self.lock_clocks):
            raise InputError(
                "--fixed-performance and --lock-clocks are for phones, not `-d local`."
            )
        if self.app and self.device == LOCAL:
            raise InputError("--app is for phones, not `-d local`.")
        if self.app and (self.cores or self.env):
            raise InputError(
                "Android gives an app its cores and its environment, so --cores and --env do not "
                "go with --app. Pass settings as extras."
            )
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise InputError(f"{name!r} cannot name an environment variable. Use NAME=VALUE.")
        if "" in self.labels:
            raise InputError("a label has no name. Use NAME=VALUE.")
        if self.perfetto_config and not self.profiler.traces:
            raise InputError(f"a perfetto config has no use with --profiler {self.profiler}.")
