"""Perfetto's protobuf traces, read as a stream and without its trace processor."""

from typing import BinaryIO

from profkit.profile.profile import Profile
from profkit.readers.format import Format
from profkit.readers.perfetto.framing import looks_like_trace


def _read(file: BinaryIO) -> Profile:
    # Loading Perfetto's schema takes longer than reading most other files.
    from profkit.readers.perfetto.trace import TraceReader

    return TraceReader().read(file)


FORMAT = Format("Perfetto trace", looks_like_trace, _read, streamed=True)
