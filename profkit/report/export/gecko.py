"""The Firefox Profiler's Gecko format: the main event's samples, and spans as markers.

Version 24 is fixed for good, and the viewer upgrades it; its own processed format keeps changing.
"""

import json
from typing import Any, BinaryIO

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.errors import InputError
from profkit.profile.columns import NONE, Interner, Ints, Rows, groups, ids
from profkit.profile.timeline import Event, Thread
from profkit.report.export.details import DETAILS, span_details

_CATEGORIES = {"User": "yellow", "Kernel": "orange", "Operator": "blue", "Other": "grey"}
_USER, _KERNEL, _OPERATOR, _OTHER = range(len(_CATEGORIES))
_INTERVAL = 1  # The phase of a marker with a start and an end.
_MS = 1e6


def write(analysis: Analysis, file: BinaryIO) -> None:
    profile = analysis.profile
    event = next((event for event in profile.events[:1] if event.time is not None), None)
    samples = groups(event.thread) if event is not None else {}
    spans = groups(profile.spans.thread)
    if not (samples or spans) or not (times := profile.time_range()):
        raise InputError(
            "there are no spans or timed samples to write as a Gecko profile. "
            "Loosen the filters, or for samples without times use `--format pprof`."
        )
    file.write(b'{"meta":%s,"libs":[],"processes":[],"pausedRanges":[]' % _json(_meta(event)))
    file.write(b',"threads":[')
    for count, number in enumerate(sorted(samples.keys() | spans.keys())):
        tables = _Tables(analysis, origin=times[0])
        pid, tid, name = Thread(0, 0, "async spans") if number == NONE else profile.threads[number]
        thread = {
            "name": name or f"thread {tid}",
            "pid": tid if pid == NONE else pid,
            "tid": tid,
            "processType": "default",
            "registerTime": 0,
            "unregisterTime": None,
            **tables.samples(event, samples.get(number, ids())),
            "markers": tables.markers(spans.get(number, ids())),
            "stringTable": list(tables.strings),
        }
        file.write(b"," * bool(count) + _json(thread))
    file.write(b"]}\n")


def _meta(event: Event | None) -> dict[str, Any]:
    period = float(np.median(event.weight)) if event and event.unit == "ns" else 0
    return {
        "version": 24,
        "product": "profkit",
        "interval": period / _MS or 1,
        "startTime": 0,
        "shutdownTime": None,
        "processType": 0,
        "stackwalk": 1,
        "debug": 0,
        "gcpoison": 0,
        "asyncstack": 0,
        "presymbolicated": True,
        "categories": [
            {"name": name, "color": colour, "subcategories": ["Other"]}
            for name, colour in _CATEGORIES.items()
        ],
        "markerSchema": [
            {
                "name": "Span",
                "display": ["marker-chart", "marker-table", "timeline-overview"],
                "data": [
                    {"key": key, "label": key, "format": "string", "searchable": True}
                    for key in DETAILS
                ],
            }
        ],
    }


class _Tables:
    """One thread's. Threads share nothing, not even strings."""

    def __init__(self, analysis: Analysis, origin: int) -> None:
        self._analysis, self._origin = analysis, origin
        self.strings = Interner[str]()

    def samples(self, event: Event | None, rows: Rows) -> dict[str, Any]:
        tree = self._analysis.tree
        leaves, time = ids(), np.zeros(0, np.int64)
        if event and event.time is not None:
            rows = rows[np.argsort(event.time[rows], kind="stable")]
            leaves, time = tree.node_of_stack[event.stack[rows]], event.time[rows]
        nodes = tree.nodes.with_ancestors(leaves)
        calls, frame = np.unique(tree.nodes.frame[nodes], return_inverse=True)
        parent = tree.nodes.parent[nodes]
        above_row = np.searchsorted(nodes, parent)
        prefix = [
            row if above else None for row, above in zip(above_row.tolist(), parent, strict=True)
        ]
        stack = np.searchsorted(nodes, leaves).tolist()
        frames = [self._frame(call) for call in calls.tolist()]
        return {
            "samples": _table(stack=stack, time=self._ms(time), responsiveness=[0] * len(stack)),
            "stackTable": _table(prefix=prefix, frame=frame.tolist()),
            "frameTable": _table(
                location=[location for location, _ in frames],
                relevantForJS=[False] * len(frames),
                innerWindowID=[0] * len(frames),
                **{key: [None] * len(frames) for key in ("implementation", "line", "column")},
                category=[category for _, category in frames],
                subcategory=[0] * len(frames),
            ),
        }

    def markers(self, rows: Rows) -> dict[str, Any]:
        profile = self._analysis.profile
        spans = profile.spans.take(rows[np.argsort(profile.spans.start[rows], kind="stable")])
        numbers, position = np.unique(spans.label, return_inverse=True)
        labels = [profile.labels[number] for number in numbers.tolist()]
        details = [{"type": "Span", **span_details(label)} for label in labels]
        return _table(
            name=ids(self.strings[label.name] for label in labels)[position].tolist(),
            startTime=self._ms(spans.start),
            endTime=self._ms(spans.end),
            phase=[_INTERVAL] * len(spans),
            category=ids(_OPERATOR if x.is_operator else _OTHER for x in labels)[position].tolist(),
            data=[details[number] for number in position.tolist()],
        )

    def _frame(self, call: int) -> tuple[int, int]:
        tree = self._analysis.tree
        name, binary = tree.functions[tree.calls[call].function]
        # The viewer splits this form into a function and its library.
        location = f"{name} (in {binary.rpartition('/')[2]})" if binary else name
        is_kernel = binary.startswith("[kernel") or binary.endswith(".ko")
        return self.strings[location], _KERNEL if is_kernel else _USER

    def _ms(self, time: Ints) -> list[float]:
        return ((time - self._origin) / _MS).tolist()  # type: ignore[no-any-return]


def _table(**columns: list[Any]) -> dict[str, Any]:
    schema = {name: number for number, name in enumerate(columns)}
    return {"schema": schema, "data": list(zip(*columns.values(), strict=True))}


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode("utf-8", "replace")
