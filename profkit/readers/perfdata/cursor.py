"""Reading the little-endian fields and strings of a perf.data section one after another."""

import struct


class Cursor:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self._data = data
        self._at = at

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self._data) - self._at:
            raise ValueError("a field runs past the end of its section")
        self._at += size
        return self._data[self._at - size : self._at]

    def u32(self) -> int:
        return int(struct.unpack("<I", self.take(4))[0])

    def u64(self) -> int:
        return int(struct.unpack("<Q", self.take(8))[0])

    def terminated_text(self) -> str:
        return text(self.take(self._data.index(0, self._at) + 1 - self._at))

    def sized_text(self) -> str:
        return text(self.take(self.u32()))


def text(data: bytes) -> str:
    """Up to the first NUL; what follows is padding."""
    return data.partition(b"\0")[0].decode("utf-8", "replace")
