"""Chrome's trace event JSON, as PyTorch, Tracy, Bazel and many hand-made tracers write it."""

import re
import struct
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from profkit.errors import InputError
from profkit.profile.columns import NONE, Interner
from profkit.profile.profile import Profile
from profkit.readers.format import Format
from profkit.readers.text import json_head, read_json, text_of
from profkit.readers.tracks import BEGIN, END, Series, Timeline, Title, Track

TraceEvent = dict[str, Any]

_SIGNATURE = re.compile(r'"traceEvents"\s*:\s*\[|"ph"\s*:\s*"[A-Za-z]"')
_THREAD_PHASES = {"B": BEGIN, "E": END}
_ASYNC_PHASES = {"b": BEGIN, "e": END, "S": BEGIN, "F": END}
_FIRST_MADE_UP_ID = 1 << 30  # Above any that Linux hands out.
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError, struct.error)


def trace_events(file: BinaryIO) -> tuple[list[Any], bool]:
    """The events of either form, a bare list or an object, and whether the file is whole."""
    document, whole = read_json(file)
    if isinstance(document, list):
        return document, whole
    if not isinstance(events := document.get("traceEvents"), list):
        raise InputError("its JSON has no list of `traceEvents`.")
    return events, whole


def nanoseconds(microseconds: float | str) -> int:
    """Takes the whole part first: a float cannot hold the time of day in nanoseconds."""
    whole, fraction = divmod(float(microseconds), 1)
    return int(whole) * 1000 + round(fraction * 1000)


def read_events(events: Iterable[Any]) -> Profile:
    """Spans, counters and thread names. Events that break the format are counted and skipped."""
    profile, reader = Profile(), _Reader()
    malformed = 0
    for event in events:
        try:
            if event and (add := reader.handlers.get(event["ph"])):
                add(event)
        except _MALFORMED:
            malformed += 1
    reader.timeline.fill(profile)
    if reader.has_samples:
        profile.warn(
            "samples-ignored",
            "Stack samples in Chrome JSON are not read. Give profkit the original capture.",
        )
    if malformed:
        profile.warn(
            "malformed-events",
            f"Trace events without a valid `ph`, `ts` or `dur` are left out: {malformed:,}.",
        )
    return profile


class _Reader:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.has_samples = False
        self._made_up = Interner[str]()
        self._tracks: dict[tuple[Any, Any], Track] = {}
        self.handlers: dict[str, Callable[[TraceEvent], None]] = {
            "X": self._complete,
            **dict.fromkeys(_THREAD_PHASES, self._thread_mark),
            **dict.fromkeys(_ASYNC_PHASES, self._async_mark),
            "C": self._counter,
            "M": self._metadata,
            "P": self._sample,
        }

    def _complete(self, event: TraceEvent) -> None:
        time = nanoseconds(event["ts"])
        # Chrome leaves the duration out, and Perfetto writes -1, if the span never ended.
        if (duration := nanoseconds(event.get("dur", -1))) < 0:
            self.timeline.mark(time, BEGIN, Track(lane="unfinished"), _title(event))
        else:
            self.timeline.mark(time, duration, self._thread(event), _title(event))

    def _thread_mark(self, event: TraceEvent) -> None:
        duration = _THREAD_PHASES[event["ph"]]
        # An end closes the innermost span, whatever it calls itself.
        title = _title(event) if duration == BEGIN else Title()
        self.timeline.mark(nanoseconds(event["ts"]), duration, self._thread(event), title)

    def _async_mark(self, event: TraceEvent) -> None:
        title, scoped = _title(event), event.get("id2", {})
        pid = NONE if "global" in scoped else self._thread(event).pid
        number = str(event.get("id", scoped.get("local", scoped.get("global"))))
        name = title.name if event["ph"] in "SF" else ""
        track = Track(pid, lane=(str(event.get("cat")), str(event.get("scope")), number, name))
        self.timeline.mark(nanoseconds(event["ts"]), _ASYNC_PHASES[event["ph"]], track, title)

    def _counter(self, event: TraceEvent) -> None:
        time, pid, values = nanoseconds(event["ts"]), self._thread(event).pid, event["args"]
        for key, value in values.items():
            parts = (event.get("name"), event.get("id"), None if key == "value" else key)
            name = text_of(" ".join(str(part) for part in parts if part is not None))
            self.timeline.count(time, Series(name, pid=pid), float(value))

    def _metadata(self, event: TraceEvent) -> None:
        threads, (pid, tid, *_) = self.timeline.threads, self._thread(event)
        if event["name"] == "thread_name":
            threads.names[pid, tid] = text_of(event["args"]["name"])
        elif event["name"] == "process_name":
            threads.process_names[pid] = text_of(event["args"]["name"])

    def _sample(self, event: TraceEvent) -> None:
        self.has_samples = True

    def _thread(self, event: TraceEvent) -> Track:
        pid = event.get("pid", 0)
        tid = event.get("tid", pid)
        if (pid, tid) not in self._tracks:
            track = self._tracks[pid, tid] = Track(self._number(pid), self._number(tid))
            if track.tid >= _FIRST_MADE_UP_ID:
                self.timeline.threads.names[track.pid, track.tid] = text_of(tid)
        return self._tracks[pid, tid]

    def _number(self, given: Any) -> int:
        """Ids may be names, such as PyTorch's `stream 7`, or addresses."""
        if (text := str(given).removesuffix(".0")).isdecimal() and int(text) < _FIRST_MADE_UP_ID:
            return int(text)
        return _FIRST_MADE_UP_ID + self._made_up[text]


def _title(event: TraceEvent) -> Title:
    return Title(text_of(event.get("name", "")))


def _read(file: BinaryIO) -> Profile:
    events, whole = trace_events(file)
    profile = read_events(events)
    if not whole:
        profile.warn_of_damage(
            "The trace's JSON is not closed, so events may be missing from its end. "
            "Let the program exit before copying the file.",
        )
    return profile


FORMAT = Format("Chrome trace JSON", lambda head: bool(_SIGNATURE.search(json_head(head))), _read)
