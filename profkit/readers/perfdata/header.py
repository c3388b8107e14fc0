"""The container: header, event attributes, and where the data and feature sections lie."""

import io
import struct
from dataclasses import dataclass, field
from enum import IntEnum
from typing import BinaryIO

from profkit.errors import InputError
from profkit.readers.format import MAX_EVENTS
from profkit.readers.perfdata.attrs import MIN_ATTR_SIZE, Attr

MAGIC = b"PERFILE2"
_HEADER = struct.Struct("<8sQQQQQQ16x32s")
_SECTION = struct.Struct("<QQ")
_PIPE_HEADER_SIZE = 16
_MAX_ID_BYTES = 32 << 20  # An id for each event, core and thread.


class Feature(IntEnum):
    TRACING_DATA = 1
    BUILD_ID = 2
    HOSTNAME = 3
    OS_RELEASE = 4
    VERSION = 5
    ARCH = 6
    COMMAND_LINE = 11
    EVENT_DESCRIPTIONS = 12
    FILE = 128
    META_INFO = 129
    FILE2 = 132
    INITIAL_MAPS = 134


@dataclass
class Header:
    data_start: int
    data_end: int
    by_linux_perf: bool
    attrs: list[Attr] = field(default_factory=list)
    features: dict[int, bytes] = field(default_factory=dict)
    whole: bool = True  # False if the file was cut, or its recorder never finished it.


def is_perf_data(head: bytes) -> bool:
    return head.startswith((MAGIC, MAGIC[::-1])) or _unfinished_simpleperf(head) is not None


def read_header(file: BinaryIO) -> Header:
    size = file.seek(0, io.SEEK_END)

    def section(offset: int, length: int) -> bytes:
        file.seek(min(offset, size))
        return file.read(min(length, size))

    head = section(0, 1 << 20)
    if unfinished := _unfinished_simpleperf(head):
        unfinished.data_end = size
        return unfinished
    if not head.startswith(MAGIC):
        raise InputError("it was recorded on a big-endian machine, which profkit does not support.")
    if struct.unpack_from("<Q", head, 8)[0] == _PIPE_HEADER_SIZE:
        return Header(_PIPE_HEADER_SIZE, size, by_linux_perf=True)  # The rest comes as records.

    _, _, stride, attrs_at, attrs_size, data_at, data_size, bitmap = _HEADER.unpack_from(head)
    if stride < MIN_ATTR_SIZE + _SECTION.size or not 0 < attrs_size // stride <= MAX_EVENTS:
        raise ValueError(f"its header lists no events, or more than the limit of {MAX_EVENTS:,}")
    bits = int.from_bytes(bitmap, "little")
    present = [number for number in range(256) if bits >> number & 1]
    header = Header(
        min(data_at, size),
        min(data_at + data_size, size),
        # Features that perf always writes and simpleperf never does.
        by_linux_perf=bool({Feature.HOSTNAME, Feature.VERSION} & set(present)),
    )
    room_for_ids = min(size, _MAX_ID_BYTES)
    for offset in range(attrs_at, attrs_at + attrs_size - stride + 1, stride):
        entry = section(offset, stride)
        attr = Attr.parse(entry[: -_SECTION.size])
        ids_at, ids_size = _SECTION.unpack_from(entry, stride - _SECTION.size)
        attr.ids = unpack_ids(section(ids_at, min(ids_size, room_for_ids)))
        room_for_ids -= 8 * len(attr.ids)
        header.attrs.append(attr)

    if data_size == 0 and header.by_linux_perf:  # perf fills in the size only on a clean exit.
        header.data_end, header.whole = size, False
        return header
    table = section(data_at + data_size, len(present) * _SECTION.size)
    if data_at + data_size > size or len(table) < len(present) * _SECTION.size:
        header.whole = False
        return header
    for number, (offset, length) in zip(present, _SECTION.iter_unpack(table), strict=True):
        if offset + length > size:
            header.whole = False
        elif number in list(Feature):
            header.features[number] = section(offset, length)
    return header


def unpack_ids(data: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(data) // 8}Q", data))


def _unfinished_simpleperf(head: bytes) -> Header | None:
    """simpleperf writes its header last, so a killed recorder leaves zeros there.

    Event ids follow the header, then the attributes. Each attribute ends with the place of its
    ids, and those places run on from one to the next, which is enough to find them all.
    """
    if not head.startswith(bytes(_HEADER.size)):
        return None
    for first in range(_HEADER.size + 8, min(len(head), 1 << 16), 8):
        header = Header(first, first, by_linux_perf=False, whole=False)
        ids_end = _HEADER.size
        while ids_end < first:
            start = header.data_start
            attr_size = int.from_bytes(head[start + 4 : start + 8], "little")
            place = head[start + attr_size : start + attr_size + _SECTION.size]
            if attr_size < MIN_ATTR_SIZE or len(place) < _SECTION.size:
                break
            ids_at, ids_size = _SECTION.unpack(place)
            if ids_at != ids_end or not ids_size:
                break
            header.attrs.append(attr := Attr.parse(head[start : start + attr_size]))
            attr.ids = unpack_ids(head[ids_at : ids_at + ids_size])
            header.data_start, ids_end = start + attr_size + _SECTION.size, ids_at + ids_size
        if header.attrs:
            return header if ids_end == first else None
    return None
