"""What a reader offers, and the limits that all readers share."""

from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from profkit.model.profile import Profile

HEAD_BYTES = 1 << 20
"""How much of a file is looked at to tell its format: enough to get past a log above the data."""

MAX_TEXT_BYTES = 1 << 30
"""For formats that are parsed whole, in memory."""

MAX_UNPACKED_BYTES = 32 << 30
"""For what a compressed file or stream unpacks to."""

MAX_STACK_DEPTH = 16_384


class Format(NamedTuple):
    name: str  # For messages: "Perfetto trace".
    matches: Callable[[bytes], bool]  # Given the first HEAD_BYTES of a file.
    # Given a real, seekable, unpacked file at offset 0. Raises InputError with a message that
    # leaves out the file's name; `read_file` adds it.
    read: Callable[[BinaryIO], Profile]
