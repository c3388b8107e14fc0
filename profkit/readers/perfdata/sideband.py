"""The records between the samples: mappings, names, forks, context switches and losses."""

import struct
from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from profkit.readers.format import MAX_EVENTS
from profkit.readers.perfdata.attrs import Attr, Field
from profkit.readers.perfdata.cursor import Cursor, text
from profkit.readers.perfdata.features import Features
from profkit.readers.perfdata.header import Feature, Header, unpack_ids
from profkit.readers.perfdata.records import Record

_CPU_MODE, _KERNEL_MODES = 7, (1, 4)
_SWITCH_OUT = COMM_IS_EXEC = 1 << 13
_MMAP_HAS_BUILD_ID = 1 << 14
_PROT_JIT = 0x4000  # simpleperf's mark on the mappings that it makes up for JIT code.


class Mapping(NamedTuple):
    start: int
    size: int
    offset: int
    path: str
    build_id: str = ""
    jit: bool = False


class Mapped(NamedTuple):
    pid: int
    mapping: Mapping


class Named(NamedTuple):
    tid: int
    name: str


class Forked(NamedTuple):
    pid: int
    parent_pid: int
    tid: int
    parent_tid: int


class Change(NamedTuple):
    time: int
    samples_before: int
    what: Mapped | Named | Forked


class SwitchIn(NamedTuple):
    tid: int
    time: int
    samples_before: int


@dataclass
class Sideband:
    header: Header
    features: Features
    changes: list[Change] = field(default_factory=list)
    kernel_mappings: list[Mapping] = field(default_factory=list)
    switch_ins: list[SwitchIn] = field(default_factory=list)
    execs: dict[int, list[int]] = field(default_factory=dict)
    kallsyms: str = ""
    counts: dict[int, int] = field(default_factory=lambda: defaultdict(int))  # Of losses, by type.
    _layouts: dict[int, list[Field]] = field(default_factory=dict)

    def add(self, kind: int, misc: int, payload: bytes, samples_before: int) -> None:
        def changed(what: Mapped | Named | Forked) -> None:
            time = self._trailer(payload).get(Field.TIME, 0)
            self.changes.append(Change(time, samples_before, what))

        match kind:
            case Record.MMAP | Record.MMAP2:
                pid, mapping = _mapping(kind, misc, payload)
                if misc & _CPU_MODE in _KERNEL_MODES:
                    self.kernel_mappings.append(mapping)
                else:
                    changed(Mapped(pid, mapping))
            case Record.COMM:
                changed(Named(struct.unpack_from("<4xi", payload)[0], text(payload[8:])))
                if misc & COMM_IS_EXEC:
                    pid = struct.unpack_from("<i", payload)[0]
                    insort(self.execs.setdefault(pid, []), self.changes[-1].time)
            case Record.FORK:
                changed(Forked(*struct.unpack_from("<iiii", payload)))
            case Record.SWITCH | Record.SWITCH_CPU_WIDE if not misc & _SWITCH_OUT:
                trailer = self._trailer(payload)
                tid, time = trailer.get(Field.TID, 0) >> 32, trailer.get(Field.TIME, 0)
                self.switch_ins.append(SwitchIn(tid, time, samples_before))
            case Record.LOST:
                self.counts[kind] += Cursor(payload, 8).u64()
            case Record.LOST_SAMPLES:
                self.counts[kind] += Cursor(payload).u64()
            case Record.THROTTLE | Record.AUXTRACE:
                self.counts[kind] += 1
            case _:
                self._add_metadata(kind, misc, payload)

    def _add_metadata(self, kind: int, misc: int, payload: bytes) -> None:
        """What a seekable file keeps in its header and features can also come as records."""
        cursor = Cursor(payload)
        match kind:
            case Record.KALLSYMS:
                self.kallsyms = cursor.sized_text()
            case Record.TRACING_DATA | Record.SIMPLEPERF_TRACING_DATA:
                self.features.add(Feature.TRACING_DATA, cursor.take(cursor.u32()))
            case Record.EVENT_IDS:
                for _ in range(cursor.u64()):
                    self.header.attrs[cursor.u64()].ids.append(cursor.u64())
            case Record.ATTR:
                if len(self.header.attrs) == MAX_EVENTS:
                    raise ValueError(f"it describes more than the limit of {MAX_EVENTS:,} events")
                size = Cursor(payload, 4).u32()
                self.header.attrs.append(attr := Attr.parse(payload[:size]))
                attr.ids = unpack_ids(payload[size:])
                self._layouts.clear()
            case Record.FEATURE if len(payload) > 8:
                self.features.add(cursor.u64(), payload[8:])
            case Record.BUILD_ID:
                self.features.add_build_id(misc, payload)

    def _trailer(self, payload: bytes) -> dict[Field, int]:
        """The thread and time at a record's end. Events may differ in the fields they put there."""
        attrs = self.header.attrs
        if not attrs:
            return {}
        identified = len(attrs) > 1 and Field.IDENTIFIER in attrs[0].fields
        event_id = int.from_bytes(payload[-8:], "little") if identified else 0
        if event_id not in self._layouts:
            attr = next((attr for attr in attrs if event_id in attr.ids), attrs[0])
            self._layouts[event_id] = attr.trailing_fields()
        layout = self._layouts[event_id]
        values = struct.unpack_from(f"<{len(layout)}q", payload, len(payload) - 8 * len(layout))
        return dict(zip(layout, values, strict=True))


def _mapping(kind: int, misc: int, payload: bytes) -> tuple[int, Mapping]:
    pid, start, size, offset = struct.unpack_from("<i4xQQQ", payload)
    if kind == Record.MMAP:
        return pid, Mapping(start, size, offset, text(payload[32:]))
    id_size, build_id, protection = struct.unpack_from("<B3x20sI", payload, 32)
    build_id = build_id[:id_size].hex() if misc & _MMAP_HAS_BUILD_ID else ""
    jit = bool(protection & _PROT_JIT)
    return pid, Mapping(start, size, offset, text(payload[64:]), build_id, jit)
