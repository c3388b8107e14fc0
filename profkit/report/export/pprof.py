"""pprof's gzipped `profile.proto`, with every event as a sample type."""

import gzip
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.errors import InputError
from profkit.profile.code import Binary, Function
from profkit.profile.columns import NONE, Interner, sum_by
from profkit.profile.profile import Profile
from profkit.tools.protobuf import message_class

_HAS = ("has_functions", "has_filenames", "has_line_numbers", "has_inline_frames")
_Message = message_class({
    "Profile": {
        1: "repeated ValueType sample_type", 2: "repeated Sample sample",
        3: "repeated Mapping mapping", 4: "repeated Location location",
        5: "repeated Function function", 6: "repeated bytes string_table",
        10: "int64 duration_nanos", 14: "int64 default_sample_type",
    },
    "ValueType": {1: "int64 type", 2: "int64 unit"},
    "Sample": {
        1: "repeated uint64 location_id", 2: "repeated int64 value", 3: "repeated Label label",
    },
    "Label": {1: "int64 key", 2: "int64 str"},
    "Mapping": {
        1: "uint64 id", 3: "uint64 memory_limit", 5: "int64 filename", 6: "int64 build_id",
        **{number: f"bool {name}" for number, name in enumerate(_HAS, 7)},
    },
    "Location": {
        1: "uint64 id", 2: "uint64 mapping_id", 3: "uint64 address", 4: "repeated Line line",
    },
    "Line": {1: "uint64 function_id", 2: "int64 line"},
    "Function": {1: "uint64 id", 2: "int64 name", 4: "int64 filename"},
})  # fmt: skip
_SAMPLES_AT_ONCE = 10_000

Fields = dict[str, Any]


def write(analysis: Analysis, file: BinaryIO) -> None:
    profile, strings = analysis.profile, Interner[str]({"": 0})
    if not any(len(event) for event in profile.events):
        raise InputError(
            "there are no samples to write as pprof. Loosen the filters, or for a trace of spans "
            "use `--format chrome` or `--format folded`."
        )
    # Messages laid end to end read as one, so the samples need not all be in memory.
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
        samples = _samples(profile, strings)
        while batch := list(islice(samples, _SAMPLES_AT_ONCE)):
            packed.write(_Message(sample=batch).SerializeToString())
        rest = _Message(**_header(profile, strings), **_code(profile, strings))
        rest.string_table.extend(string.encode("utf-8", "replace") for string in strings)
        packed.write(rest.SerializeToString())


def _header(profile: Profile, strings: Interner[str]) -> Fields:
    start, end = profile.time_range() or (0, 0)
    return {
        "sample_type": [
            {"type": strings[e.name], "unit": strings["nanoseconds" if e.unit == "ns" else "count"]}
            for e in profile.events
        ],
        "default_sample_type": strings[profile.events[0].name],  # Else pprof shows the last.
        "duration_nanos": end - start,
    }


def _samples(profile: Profile, strings: Interner[str]) -> Iterator[Fields]:
    """One for each event, stack, thread and operator."""

    def labels_of(thread: int, operator: int) -> list[Fields]:
        pid, tid, name = profile.threads[thread]
        labels = {"thread": name, "tid": str(tid), "pid": "" if pid == NONE else str(pid)}
        if operator != NONE:
            label = profile.labels[operator]
            labels |= {"operator": label.name, "operator_type": label.type or label.name}
        return [{"key": strings[key], "str": strings[text]} for key, text in labels.items() if text]

    for event in profile.events:
        operator = np.full(len(event), NONE) if event.operator is None else event.operator
        owners, owner = np.unique(
            event.thread.astype(np.int64) << 32 | (operator + 1), return_inverse=True
        )
        keys, position = np.unique(owner.astype(np.int64) << 32 | event.stack, return_inverse=True)
        weights = sum_by(position, event.weight, len(keys)).tolist()
        labels = [labels_of(each >> 32, (each & 0xFFFFFFFF) - 1) for each in owners.tolist()]
        paths = profile.stacks.lists(keys.astype(np.int32))
        for path, weight, each in zip(paths, weights, (keys >> 32).tolist(), strict=True):
            yield {
                "location_id": [number + 1 for number in reversed(path)],
                "value": [weight if other is event else 0 for other in profile.events],
                "label": labels[each],
            }


def _code(profile: Profile, strings: Interner[str]) -> Fields:
    """Ids count from 1."""
    functions, mappings = Interner[tuple[Function, str]](), Interner[Binary]()
    locations = [
        {
            "id": number,
            "mapping_id": mappings[place.binary] + 1 if place.binary else 0,
            "address": (place.address if place.vaddr is None else place.vaddr) % 2**64,
            "line": [
                {"function_id": functions[frame.function, frame.file] + 1, "line": frame.line}
                for frame in reversed(place.frames)
            ],
        }
        for number, place in enumerate(profile.locations, 1)
    ]
    # Addresses are the binary's own, so a mapping starts at 0 and has no limit. The flags say that
    # it is symbolized, so that pprof does not look for the file.
    whole = {"memory_limit": 2**64 - 1, **dict.fromkeys(_HAS, True)}
    return {
        "location": locations,
        # With no system name, pprof does not shorten the name as if it had demangled it.
        "function": [
            {"id": number + 1, "name": strings[function.name], "filename": strings[source]}
            for (function, source), number in functions.items()
        ],
        "mapping": [
            {"id": n + 1, "filename": strings[b.path], "build_id": strings[b.build_id], **whole}
            for b, n in mappings.items()
        ],
    }
