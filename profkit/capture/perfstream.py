"""A perf.data as a pipe-mode stream in which every exec wipes the process's old mappings.

perf keeps the mappings that a process had before its exec, and its unwinder takes a library's
lowest mapping for the current one. After a shell has exec'd a benchmark, address randomization
then breaks all unwinding through libc in every other run.
"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import zstandard

from profkit.readers.perfdata.header import MAGIC, read_header
from profkit.readers.perfdata.records import Record, compressed_bytes
from profkit.readers.perfdata.sideband import COMM_IS_EXEC

_HEADER = struct.Struct("<IHH")
_USER_DATA = 2 | 1 << 13
_WHOLE_USER_SPACE = struct.pack("<QQQ16s", 0, 1 << 56, 0, b"[unmapped]")


def stream_for_unwinding(file: BinaryIO) -> Iterator[bytes]:
    header = read_header(file)
    yield MAGIC + struct.pack("<Q", 16)
    for attr in header.attrs:
        yield _record(Record.ATTR, 0, attr.raw + struct.pack(f"<{len(attr.ids)}Q", *attr.ids))
    trailer_size = 8 * len(header.attrs[0].trailing_fields())
    file.seek(header.data_start)
    for kind, misc, payload in _unpacked(_records(file, header.data_end)):
        if kind < Record.ATTR or kind == Record.FINISHED_ROUND:
            yield _record(kind, misc, payload)
        if kind == Record.COMM and misc & COMM_IS_EXEC:
            thread, trailer = payload[:8], payload[len(payload) - trailer_size :]
            yield _record(Record.MMAP, _USER_DATA, thread + _WHOLE_USER_SPACE + trailer)


def _record(kind: int, misc: int, payload: bytes) -> bytes:
    return _HEADER.pack(kind, misc, _HEADER.size + len(payload)) + payload


def _records(file: BinaryIO, end: int) -> Iterator[tuple[int, int, bytes]]:
    """Leaves the file at the first record that is not whole."""
    while (start := file.tell()) + _HEADER.size <= end:
        kind, misc, size = _HEADER.unpack(file.read(_HEADER.size))
        if not _HEADER.size <= size <= end - start:
            file.seek(start)
            return
        yield kind, misc, file.read(size - _HEADER.size)


def _unpacked(records: Iterator[tuple[int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
    zstd, rest = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True), b""
    for kind, misc, payload in records:
        if kind not in (Record.COMPRESSED, Record.COMPRESSED2):
            yield kind, misc, payload
            continue
        data = rest + zstd.decompress(compressed_bytes(kind, payload))
        inner = io.BytesIO(data)
        yield from _records(inner, len(data))
        rest = inner.read()
