"""The feature sections: build ids, recorded symbols, event names and facts about the recording."""

import re
import struct
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise

from profkit.profile.code import Symbol
from profkit.readers.perfdata.attrs import TRACEPOINT, Attr
from profkit.readers.perfdata.cursor import Cursor, text
from profkit.readers.perfdata.header import Feature

_NO_OFFSET = 2**64 - 1
_BUILD_ID_HAS_SIZE = 1 << 15


class FileType(IntEnum):
    KERNEL = 0
    KERNEL_MODULE = 1
    ELF = 2
    DEX = 3
    SYMBOL_MAP = 4


@dataclass
class RecordedFile:
    """What simpleperf learned about a binary on the device."""

    path: str
    type: int
    min_vaddr: int  # Of the first executable segment.
    min_vaddr_offset: int | None  # Its offset in the file, or in a kernel module's memory.
    symbols: list[Symbol]


@dataclass
class Features:
    arch: str = ""
    hostname: str = ""
    kernel: str = ""
    command: list[str] = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)
    build_ids: dict[str, str] = field(default_factory=dict)
    files: dict[str, RecordedFile] = field(default_factory=dict)
    event_names: dict[tuple[int, int], str] = field(default_factory=dict)  # By Attr.key.

    def add(self, feature: int, data: bytes) -> None:
        cursor = Cursor(data)
        match feature:
            case Feature.ARCH:
                self.arch = cursor.sized_text()
            case Feature.HOSTNAME:
                self.hostname = cursor.sized_text()
            case Feature.OS_RELEASE:
                self.kernel = cursor.sized_text()
            case Feature.COMMAND_LINE:
                self.command = [cursor.sized_text() for _ in range(cursor.u32())]
            case Feature.BUILD_ID:
                while cursor:
                    _, misc, size = struct.unpack("<IHH", cursor.take(8))
                    self.add_build_id(misc, cursor.take(size - 8))
            case Feature.META_INFO:
                self._add_meta_info(cursor)
            case Feature.EVENT_DESCRIPTIONS:
                self.event_names |= _described_events(cursor)
            case Feature.TRACING_DATA:
                self.event_names |= _tracepoints(cursor)
            case Feature.FILE | Feature.FILE2:
                parse = _file if feature == Feature.FILE else _file2
                while cursor:
                    file = parse(cursor.take(cursor.u32()))
                    self.files[file.path] = file

    def add_build_id(self, misc: int, payload: bytes) -> None:
        size = min(payload[24], 20) if misc & _BUILD_ID_HAS_SIZE else 20
        if any(build_id := payload[4 : 4 + size]):
            self.build_ids[text(payload[28:])] = build_id.hex()

    def _add_meta_info(self, cursor: Cursor) -> None:
        while cursor:
            key = cursor.terminated_text()
            self.meta[key] = cursor.terminated_text()
        for line in self.meta.get("event_type_info", "").splitlines():
            name, kind, config = line.rsplit(",", 2)
            self.event_names[int(kind), int(config)] = name


def kallsyms_symbols(listing: str) -> list[Symbol]:
    """The code symbols of a /proc/kallsyms, each reaching to the next."""
    rows = re.findall(r"^([0-9a-f]{1,16}) [TtWw] (\S+)(?:\s+(\[\S+\]))?$", listing, re.MULTILINE)
    named = sorted((int(at, 16), f"{name} {module}".strip()) for at, name, module in rows)
    named = [(start, name) for start, name in named if start]  # Hidden addresses read as zero.
    pairs = pairwise([*named, (2**64, "")])
    return [Symbol(start, end - start, name) for (start, name), (end, _) in pairs]


def _file(data: bytes) -> RecordedFile:
    cursor = Cursor(data)
    path, kind, min_vaddr = cursor.terminated_text(), cursor.u32(), cursor.u64()
    symbols = [
        Symbol(cursor.u64(), cursor.u32(), cursor.terminated_text()) for _ in range(cursor.u32())
    ]
    offset = cursor.u64() if cursor and kind != FileType.DEX else _NO_OFFSET
    return RecordedFile(path, kind, min_vaddr, None if offset == _NO_OFFSET else offset, symbols)


def _file2(data: bytes) -> RecordedFile:
    from profkit.readers.perfdata.record_file import parse_file_feature  # protobuf is slow to load.

    message = parse_file_feature(data)
    symbols = [Symbol(each.vaddr, each.len, text(each.name)) for each in message.symbol]
    details = [*message.elf_file, *message.kernel_module]
    offset = details[0].offset if details and details[0].offset != _NO_OFFSET else None
    return RecordedFile(text(message.path), message.type, message.min_vaddr, offset, symbols)


def _described_events(cursor: Cursor) -> dict[tuple[int, int], str]:
    names = {}
    count, attr_size = cursor.u32(), cursor.u32()
    for _ in range(count):
        attr, id_count = Attr.parse(cursor.take(attr_size)), cursor.u32()
        names[attr.key] = re.sub(r":[ukhpPGHS]+$", "", cursor.sized_text())
        cursor.take(8 * id_count)
    return names


def _tracepoints(cursor: Cursor) -> dict[tuple[int, int], str]:
    """Names from the `format` files of tracefs, which follow a preamble of no use here."""
    cursor.take(10)  # Magic.
    cursor.terminated_text()  # Version.
    cursor.take(6)  # Byte order, size of long, page size.
    for _ in ("header_page", "header_event"):
        cursor.terminated_text()
        cursor.take(cursor.u64())
    for _ in range(cursor.u32()):  # ftrace's own formats.
        cursor.take(cursor.u64())
    names = {}
    for _ in range(cursor.u32()):
        system = cursor.terminated_text()
        for _ in range(cursor.u32()):
            if found := re.match(r"name: (\S+)\nID: (\d+)", text(cursor.take(cursor.u64()))):
                names[TRACEPOINT, int(found[2])] = f"{system}:{found[1]}"
    return names
