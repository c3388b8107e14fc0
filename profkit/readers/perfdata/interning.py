"""Numbering call chains. A benchmark repeats the same ones, and numpy can recognise those."""

import numpy as np

from profkit.profile.columns import NONE, Ids, Ints, groups, ids

_SLOT_BITS = 20
_CACHED_WORDS = 4 << 20
_WORTH_A_LOOK = 200  # Chains of one length in a batch. Fewer are quicker through the dict.
_LONGEST = 1 << 13  # A record holds no more words.
_MIXERS = np.cumprod(np.full(_LONGEST, 0x9E3779B97F4A7C15, np.uint64)).view(np.int64)


class ChainNumbers:
    """A dict holds the truth. Before it is a cache by hash, whose hits are checked in full."""

    def __init__(self) -> None:
        self.chains: dict[bytes, int] = {}
        self._words = np.zeros(_CACHED_WORDS + _LONGEST, np.int64)
        self._used = 0
        # Per slot: the chain's number, its length, and where its words are.
        self._slots = np.zeros((1 << _SLOT_BITS, 3), np.int32)

    def number(self, buffer: bytearray, begin: Ints, end: Ints) -> Ids:
        """The chains are `buffer[begin[i] : end[i]]`, each a whole number of words."""
        numbers = np.full(len(begin), NONE, np.int32)
        missed = []
        for length, rows in groups((end - begin) // 8).items():
            if len(rows) < _WORTH_A_LOOK or length == 0:
                continue
            chains = _rows(memoryview(buffer), begin[rows], length)
            slot = (chains @ _MIXERS[:length]) >> 64 - _SLOT_BITS & (1 << _SLOT_BITS) - 1
            number, size, place = self._slots[slot].T
            cached = _rows(self._words.data, 8 * place, length)
            hit = (size == length) & (cached == chains).all(axis=1)
            numbers[rows[hit]] = number[hit]
            missed.append((rows[~hit], slot[~hit], chains[~hit]))

        rest, known, data = np.flatnonzero(numbers == NONE), self.chains, bytes(buffer)
        bounds = zip(begin[rest].tolist(), end[rest].tolist(), strict=True)
        numbers[rest] = ids([known.setdefault(data[a:b], len(known)) for a, b in bounds])
        for rows, slot, chains in missed:
            self._remember(slot, numbers[rows], chains)
        return numbers

    def _remember(self, slot: Ints, number: Ids, chains: Ints) -> None:
        if self._used + chains.size > _CACHED_WORDS:
            return
        slot, first = np.unique(slot, return_index=True)
        length, words = chains.shape[1], chains[first].ravel()
        place = self._used + length * np.arange(len(slot))
        self._words[self._used : self._used + len(words)] = words
        self._slots[slot] = np.column_stack([number[first], np.full(len(slot), length), place])
        self._used += len(words)


def _rows(memory: memoryview, offsets: Ints, length: int) -> Ints:
    """`length` words from each offset. As one opaque item, a row is copied at once."""
    items = np.ndarray(memory.nbytes - 8 * length + 1, f"V{8 * length}", memory, strides=1)
    return items[offsets].view("<i8").reshape(-1, length)
