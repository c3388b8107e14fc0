"""pprof's gzipped `profile.proto`, with every event as a sample type.

The few messages are encoded here, since no package that profkit needs has their classes.
"""

import gzip
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.errors import InputError
from profkit.exporters.paths import leaf_first_lists
from profkit.model.code import Binary, Function
from profkit.model.columns import NONE, Interner, sum_by
from profkit.model.profile import Profile
from profkit.model.timeline import Event

# The fields of Profile. Those of the other messages are in order from 1 where they are written.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = 1, 2, 3, 4, 5, 6
_DURATION, _DEFAULT_SAMPLE_TYPE = 10, 14


def write(analysis: Analysis, file: BinaryIO) -> None:
    if not any(len(event) for event in analysis.profile.events):
        raise InputError(
            "there are no samples to write as pprof. Loosen the filters, or for a trace of spans "
            "use `--format chrome` or `--format folded`."
        )
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
        pending = bytearray()
        for field in _Encoder(analysis.profile).fields():
            pending += field
            if len(pending) > 1 << 20:
                packed.write(pending)
                pending.clear()
        packed.write(pending)


class _Encoder:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._strings = Interner[str]({"": 0})

    def fields(self) -> Iterator[bytes]:
        profile, strings = self._profile, self._strings
        for event in profile.events:
            unit = "nanoseconds" if event.unit == "ns" else "count"
            yield _field(_SAMPLE_TYPE, _message(strings[event.name], strings[unit]))
        # Left to itself, pprof would show the last.
        yield _field(_DEFAULT_SAMPLE_TYPE, strings[profile.events[0].name])
        if times := profile.time_range():
            yield _field(_DURATION, times[1] - times[0])
        for number, event in enumerate(profile.events):
            yield from self._samples(event, number)
        yield from self._code()
        for string in strings:
            yield _field(_STRING, string.encode("utf-8", "replace"))

    def _samples(self, event: Event, number: int) -> Iterator[bytes]:
        """One for each stack, thread and operator."""
        profile = self._profile
        operator = np.full(len(event), NONE) if event.operator is None else event.operator
        owners, owner = np.unique(
            event.thread.astype(np.int64) << 32 | (operator + 1), return_inverse=True
        )
        keys, position = np.unique(owner.astype(np.int64) << 32 | event.stack, return_inverse=True)
        weights = sum_by(position, event.weight, len(keys)).tolist()
        labels = [self._labels(each >> 32, (each & 0xFFFFFFFF) - 1) for each in owners.tolist()]
        location_id = [_varint(n + 1) for n in range(len(profile.locations))].__getitem__
        before, after = bytes(number), bytes(len(profile.events) - number - 1)
        values = cache(lambda weight: _field(2, before + _varint(weight) + after))
        paths = leaf_first_lists(profile.stacks, keys.astype(np.int32))
        for path, weight, each in zip(paths, weights, (keys >> 32).tolist(), strict=True):
            locations = _field(1, b"".join(map(location_id, path)))
            yield _field(_SAMPLE, locations + values(weight) + labels[each])

    def _labels(self, thread: int, operator: int) -> bytes:
        pid, tid, name = self._profile.threads[thread]
        labels = {"thread": name, "tid": str(tid), "pid": "" if pid == NONE else str(pid)}
        if operator != NONE:
            label = self._profile.labels[operator]
            labels |= {"operator": label.name, "operator_type": label.type or label.name}
        return b"".join(
            _field(3, _message(self._strings[key], self._strings[value]))
            for key, value in labels.items()
            if value
        )

    def _code(self) -> Iterator[bytes]:
        strings = self._strings
        functions = Interner[tuple[Function, str]]()
        mappings = Interner[Binary]()
        for number, place in enumerate(self._profile.locations):
            mapping = mappings[place.binary] + 1 if place.binary else 0
            address = place.address if place.vaddr is None else place.vaddr
            lines = (
                _field(4, _message(functions[frame.function, frame.file] + 1, frame.line))
                for frame in reversed(place.frames)
            )
            yield _field(_LOCATION, _message(number + 1, mapping, address) + b"".join(lines))
        for (function, source), number in functions.items():
            # With no system name, pprof does not shorten the name as if it had demangled it.
            fields = _message(number + 1, strings[function.name], 0, strings[source])
            yield _field(_FUNCTION, fields)
        for binary, number in mappings.items():
            # Addresses are the binary's own, so a mapping starts at 0 and has no limit. The four
            # flags say that it is symbolized, so that pprof does not look for the file.
            where = strings[binary.path], strings[binary.build_id]
            yield _field(_MAPPING, _message(number + 1, 0, 2**64 - 1, 0, *where, 1, 1, 1, 1))


def _message(*numbers: int) -> bytes:
    """A message whose fields 1, 2, and so on are the given numbers."""
    return b"".join(_field(field, value) for field, value in enumerate(numbers, 1) if value)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, bytes):
        return b"%c%s%s" % (number << 3 | 2, _varint(len(value)), value)
    return b"%c%s" % (number << 3, _varint(value))


def _varint(value: int) -> bytes:
    if 0 <= value < 0x80:
        return b"%c" % value
    value %= 2**64
    return b"%c%s" % (value & 0x7F | 0x80, _varint(value >> 7))
