"""Perfetto's message classes."""

from collections.abc import Callable
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2

protos: Any = perfetto_trace_pb2

Message = Any
"""The generated classes have no type stubs."""


def text(value: str | bytes) -> str:
    """A string field comes as bytes if it is not UTF-8, as when the kernel cuts a name short."""
    return value if isinstance(value, str) else value.decode("utf-8", "replace")


def keep_only(entries: Message, is_wanted: Callable[[Message], bool]) -> None:
    """Prunes a repeated field in place."""
    kept = list(filter(is_wanted, entries))
    if len(kept) < len(entries):
        del entries[:]
        entries.extend(kept)
