"""Where packets start and end. A trace is a run of `0x0A, length as a varint, packet`."""

import re
from contextlib import suppress

PACKET_TAG = 0x0A  # Also a line feed, so text that starts with a blank line looks like a trace.

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_FIXED_SIZES = {1: 8, 5: 4}  # By protobuf wire type.


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns the value and the offset after it. Raises IndexError if the data ends first."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, at


def whole_packets(data: bytes) -> int:
    """How many bytes at the start of `data` are whole packets."""
    start = end = 0
    try:
        while data[end] == PACKET_TAG:
            start = end
            if (size := data[end + 1]) < 0x80:
                end += size + 2
            else:
                size, end = varint(data, end + 1)
                end += size
    except IndexError:
        pass
    return end if end <= len(data) else start


def whole_fields(data: bytes) -> int:
    """How many bytes at the start of any protobuf message are whole fields."""
    end = 0
    with suppress(IndexError, KeyError):
        while (after := _after_field(data, end)) <= len(data):
            end = after
    return end


def looks_like_trace(head: bytes) -> bool:
    """Whether the first packet is well formed, as far as it is there, and the data is not text."""
    if head[:1] != bytes([PACKET_TAG]) or not _CONTROL.search(head, 0, 4096):
        return False
    try:
        size, at = varint(head, 1)
        end = at + size
        while at < end:
            at = _after_field(head, at)
    except IndexError:
        return True
    except KeyError:
        return False
    return at == end and head[end : end + 1] in (b"", bytes([PACKET_TAG]))


def _after_field(data: bytes, at: int) -> int:
    tag, at = varint(data, at)
    if tag & 7 not in (0, 2):
        return at + _FIXED_SIZES[tag & 7]
    value, at = varint(data, at)
    return at + value if tag & 7 == 2 else at
