"""The profile: what every reader fills and every output reads."""

from dataclasses import dataclass, field
from typing import NamedTuple

from profkit.model.code import Binary, Location
from profkit.model.columns import NONE, Ids
from profkit.model.conditions import Conditions
from profkit.model.stacks import StackTable
from profkit.model.timeline import Counter, Event, Schedule, SpanLabel, Spans, Thread

LATENCY = "latency"
"""The metric that holds a benchmark's wall time per inference, in ns."""
LOAD_TIME = "load_time"
FIRST_INFERENCE = "first_inference"
WARMUP = "warmup"  # The mean of the warm-up inferences.
PEAK_MEMORY = "peak_memory"


class Notice(NamedTuple):
    """A warning for the reader of a report. The message ends with the fix, where there is one."""

    code: str  # Stable, in kebab case: `lost-samples`.
    message: str


class Metric(NamedTuple):
    case: str
    name: str
    unit: str  # Times are in "ns" and sizes in "bytes".
    values: tuple[float, ...]  # In the order measured.
    error: str = ""  # Why a case has no values.


@dataclass(frozen=True)
class Launch:
    """One start of the benchmark's process."""

    profiled: bool  # If so its times include the profilers' overhead.
    metrics: tuple[Metric, ...] = ()  # What this launch alone reported.
    before: Conditions = field(default_factory=Conditions)
    after: Conditions = field(default_factory=Conditions)
    throttled: bool = False
    memory_source: str = ""  # Who measured its PEAK_MEMORY.


class OperatorTotal(NamedTuple):
    label: SpanLabel
    calls: int
    total_ns: int


class OperatorTotals(NamedTuple):
    """Operator times from a runtime that reports sums and no timeline. The rows do not nest."""

    rows: tuple[OperatorTotal, ...]  # Summed over all the inferences.
    inferences: int
    inference_ns: int = 0  # Their total wall time; 0 is unknown.


@dataclass(eq=False)
class Profile:
    threads: list[Thread] = field(default_factory=list)
    parents: dict[int, int] = field(default_factory=dict)  # pid -> parent pid, where known.
    execs: dict[int, list[int]] = field(default_factory=dict)  # pid -> the times of its execs.

    locations: list[Location] = field(default_factory=list)
    stacks: StackTable = field(default_factory=StackTable)  # Frames index `locations`.
    events: list[Event] = field(default_factory=list)  # The first is the main one.

    labels: list[SpanLabel] = field(default_factory=list)
    spans: Spans = field(default_factory=Spans)
    operator_totals: OperatorTotals | None = None
    schedule: Schedule = field(default_factory=Schedule)
    counters: list[Counter] = field(default_factory=list)
    # With unprofiled launches, `metrics` holds their values end to end, and the samples and spans
    # are those of the profiled one. Only saved runs have launches.
    metrics: list[Metric] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    # What should be alike in runs that are compared: "device", "cores", "threads", "launch mode".
    setting: dict[str, str] = field(default_factory=dict)

    # "boottime", "monotonic", "monotonic_raw" or "realtime"; empty for a private clock.
    clock: str = ""
    # What to add to a time on another clock to get a time on this one.
    clock_offsets: dict[str, int] = field(default_factory=dict)
    # False once inputs on unrelated clocks are merged: samples then cannot be matched to spans.
    one_clock: bool = True

    # Facts for a report's header, in display order: "Command", "Device", "Recorded".
    about: dict[str, str] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code, message)) not in self.warnings:
            self.warnings.append(notice)

    def binaries(self) -> list[Binary]:
        return list(dict.fromkeys(place.binary for place in self.locations if place.binary))

    def time_range(self) -> tuple[int, int] | None:
        """From the first sample or span to the last; in a trace with neither, of the rest."""
        subject = [event.time for event in self.events if event.time is not None]
        subject += [self.spans.start, self.spans.end]
        backdrop = [self.schedule.start, self.schedule.start + self.schedule.duration]
        backdrop += [counter.time for counter in self.counters]
        for columns in (subject, backdrop):
            if filled := [column for column in columns if len(column)]:
                return min(int(c.min()) for c in filled), max(int(c.max()) for c in filled)
        return None

    def check(self) -> None:
        """Raise ValueError if a table is inconsistent. Every read ends with this."""
        for table in (*self.events, self.spans, self.schedule, *self.counters):
            if len({len(column) for column in table.columns().values()}) > 1:
                raise ValueError(f"the columns of {type(table).__name__} differ in length")
        _check_ids("location", self.stacks.frame[1:], 0, len(self.locations))
        for event in self.events:
            _check_ids("stack", event.stack, 1, len(self.stacks))
            _check_ids("thread", event.thread, 0, len(self.threads))
            if (event.weight < 0).any():
                raise ValueError("a sample has a negative weight")
        _check_ids("span label", self.spans.label, 0, len(self.labels))
        _check_ids("thread", self.spans.thread, NONE, len(self.threads))
        _check_ids("thread", self.schedule.thread, 0, len(self.threads))
        if (self.spans.duration < 0).any() or (self.schedule.duration < 0).any():
            raise ValueError("a span ends before it starts")


def _check_ids(what: str, column: Ids, low: int, end: int) -> None:
    if len(column) and not low <= column.min() <= column.max() < end:
        raise ValueError(f"a {what} is referred to but not defined")
