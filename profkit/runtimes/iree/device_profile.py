"""The timeline of --device_profiling_mode, as `iree-profile export` writes it: JSON lines."""

import heapq
import json
from collections import Counter
from collections.abc import Callable
from math import gcd
from typing import BinaryIO, NamedTuple

from profkit.errors import InputError
from profkit.profile.columns import NONE, Interner, ids, ints
from profkit.profile.profile import OperatorTotal, OperatorTotals, Profile
from profkit.profile.timeline import Role, SpanLabel, Spans, Thread
from profkit.readers.format import Format
from profkit.readers.logs.fields import number
from profkit.readers.text import json_head, read_lines, text_of
from profkit.runtimes.iree import dispatches


class _Event(NamedTuple):
    start: int
    duration: int
    name: str


def _read_export(file: BinaryIO) -> Profile:
    profile = Profile()
    calls, submissions = [], []
    for record in _records(file, "record_type", "host_execution_event", profile):
        if record.get("op") in ("dispatch", "execute") and record.get("valid", True):
            start, duration = (
                int(number(record.get(k))) for k in ("start_host_time_ns", "duration_ns")
            )
            if record["op"] == "dispatch":
                calls.append(_Event(start, duration, text_of(record.get("key"))))
            else:
                submissions.append(_Event(start, duration, "execute"))

    # A function may submit several command buffers; then nothing marks where an inference starts.
    one_each = len(submissions) == gcd(*Counter(call.name for call in calls).values())
    label_of = {name: dispatches.label(name) for name in {call.name for call in calls}}
    execute = SpanLabel("execute", Role.INFERENCE if one_each else Role.OTHER)
    calls.sort()
    lanes = [0] * len(submissions) + _lanes(calls)
    labels = Interner[SpanLabel]()
    profile.spans = Spans(
        ids([labels[execute] for _ in submissions] + [labels[label_of[c.name]] for c in calls]),
        ids(lanes),
        ints(event.start for event in submissions + calls),
        ints(event.duration for event in submissions + calls),
    )
    profile.labels = list(labels)
    profile.threads = [
        Thread(NONE, NONE - lane, f"IREE queue {lane}") for lane in range(max(lanes, default=0) + 1)
    ]
    return profile


def _lanes(calls: list[_Event]) -> list[int]:
    """Dispatches with no barrier between them overlap. On one track they would seem to nest."""
    lanes: list[int] = []
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for call in calls:
        while busy and busy[0][0] <= call.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (call.start + call.duration, lanes[-1]))
    return lanes


def _read_summary(file: BinaryIO) -> Profile:
    profile = Profile()
    rows = tuple(
        OperatorTotal(
            dispatches.label(text_of(record.get("key"))),
            int(number(record.get("valid"))),
            int(number(record.get("total_ns"))),
        )
        for record in _records(file, "type", "host_dispatch_group", profile)
    )
    profile.operator_totals = OperatorTotals(rows, gcd(*(row.calls for row in rows)))
    return profile


def _records(file: BinaryIO, key: str, kind: str, profile: Profile) -> list[dict[str, object]]:
    records = []
    for line in read_lines(file):
        if not (line := line.strip()).startswith("{"):
            continue
        try:
            if not line.endswith("}"):
                raise ValueError("cut short")
            if kind in line and (record := json.loads(line)).get(key) == kind:
                records.append(record)
        except (ValueError, RecursionError):
            profile.warn_of_damage("Some of IREE's records are broken and are left out.")
    return records


def _refuse_binary(file: BinaryIO) -> Profile:
    raise InputError(
        "IREE keeps the layout of .ireeprof files to itself. Convert it with "
        "`iree-profile export --format=ireeperf-jsonl --output=profile.jsonl FILE`."
    )


def _has_value(value: bytes) -> Callable[[bytes], bool]:
    return lambda head: b'"%b"' % value in head and json_head(head).startswith("{")


FORMATS = (
    Format("IREE profile export", _has_value(b"ireeperf-jsonl"), _read_export),
    Format("IREE dispatch summary", _has_value(b"host_dispatch_group"), _read_summary),
    Format("IREE .ireeprof (once exported)", lambda head: head[:4] == b"IRPF", _refuse_binary),
)
