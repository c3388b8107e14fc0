"""Reading FlatBuffers a column at a time, without generated code.

An ETDump holds a table per event, hundreds of thousands of them, so each operation here works on
many tables at once. A field is known by its position in the schema; a union takes two positions.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from profkit.model.columns import Ints, Mask, Rows, ints, ranges

_ABSENT = 0  # No table, field or vector can start where the buffer does.


@dataclass(frozen=True)
class Tables:
    """Tables of one type. Reading out of bounds raises ValueError."""

    data: NDArray[np.uint8]
    at: Ints

    @staticmethod
    def root(buffer: bytes, start: int = 0) -> "Tables":
        data = np.frombuffer(buffer, np.uint8)
        return Tables(data, start + _load(data, ints([start]), "<u4"))

    def __len__(self) -> int:
        return len(self.at)

    def take(self, rows: Rows | Mask | slice) -> "Tables":
        return Tables(self.data, self.at[rows])

    @property
    def present(self) -> Mask:
        return np.not_equal(self.at, _ABSENT)

    def scalar(self, field: int, dtype: str, default: int = 0) -> Ints:
        return self._load_present(self._position(field), dtype, default)

    def table(self, field: int) -> "Tables":
        return Tables(self.data, self._follow(self._position(field)))

    def tables(self, field: int) -> "Tables":
        """The items of every table's vector, end to end."""
        items, _ = self._items(field)
        return Tables(self.data, self._follow(items))

    def int_lists(self, field: int) -> list[list[int]]:
        items, lengths = self._items(field)
        values = _load(self.data, items, "<i4").tolist()
        ends = np.cumsum(lengths).tolist()
        return [values[end - n : end] for end, n in zip(ends, lengths.tolist(), strict=True)]

    def strings(self, field: int, limit: int = 1024) -> list[str]:
        start = self._follow(self._position(field))
        end = start + 4 + self._load_present(start, "<u4").clip(max=limit)
        view = self.data.data
        spans = zip(start.tolist(), end.tolist(), strict=True)
        return [str(view[start + 4 : end], "utf-8", "replace") for start, end in spans]

    def _position(self, field: int) -> Ints:
        vtable = self.at - self._load_present(self.at, "<i4")
        slot = 4 + 2 * field
        listed = self._load_present(vtable, "<u2") > slot
        offset = self._load_present(np.where(listed, vtable + slot, _ABSENT), "<u2")
        return np.where(offset > 0, self.at + offset, _ABSENT)

    def _follow(self, at: Ints) -> Ints:
        return at + self._load_present(at, "<u4")

    def _items(self, field: int) -> tuple[Ints, Ints]:
        """Where the 4-byte items of each table's vector are, and how many each has."""
        start = self._follow(self._position(field))
        lengths = self._load_present(start, "<u4")
        if lengths.sum() > len(self.data):
            raise ValueError("its lists hold more items than the file has bytes")
        return np.repeat(start + 4, lengths) + 4 * ranges(0 * lengths, lengths), lengths

    def _load_present(self, at: Ints, dtype: str, default: int = 0) -> Ints:
        values = np.full(len(at), default, np.int64)
        values[at != _ABSENT] = _load(self.data, at[at != _ABSENT], dtype)
        return values


def _load(data: NDArray[np.uint8], at: Ints, dtype: str) -> Ints:
    size = np.dtype(dtype).itemsize
    if len(at) and not 0 <= at.min() <= at.max() <= len(data) - size:
        raise ValueError("an offset points outside the file")
    return np.array(data[at[:, None] + np.arange(size)].view(dtype).ravel(), np.int64)
