"""From the call chains as stored to paths of numbered addresses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from profkit.profile.columns import Ids, Mask, Rows, factorize, ids, ranges
from profkit.readers.perfdata.samples import CONTEXT_KERNEL, CONTEXT_USER

Addresses = NDArray[np.uint64]
_LOWEST_MARKER = -4095
_CHAINS_PER_BLOCK = 8192  # Keeps the temporary arrays in the cache.


@dataclass(frozen=True)
class Chains:
    """Distinct call chains, root first. Numbers index `user`, and go on into `kernel`."""

    user: Addresses  # Sorted.
    kernel: Addresses  # Sorted.
    numbers: Ids
    start: Rows
    length: Ids

    def paths(self, chains: Rows) -> Ids:
        return self.numbers[ranges(self.start[chains], self.length[chains])]


def parse_chains(stored: dict[bytes, int], return_addresses: bool, user_bits: int) -> Chains:
    """Consumes `stored`, which may be most of the memory in use.

    `return_addresses` says that callers point after their call instruction. Bits of a user
    address from `user_bits` up are dropped.
    """
    blocks = []
    for block in _drain(stored):
        address, in_kernel, length = _frames(block, return_addresses)
        address[~in_kernel] &= np.uint64(2**user_bits - 1)
        distinct, position = factorize(address)
        blocks.append((distinct, (position * 2 + in_kernel).astype(np.int32), length))

    def seen(kernel: bool) -> Addresses:
        parts = (
            distinct[np.bincount(coded, minlength=2 * len(distinct))[int(kernel) :: 2] > 0]
            for distinct, coded, _ in blocks
        )
        return np.unique(np.concatenate([np.empty(0, np.uint64), *parts]))

    user, kernel = seen(False), seen(True)
    numbers = [ids()]
    for distinct, coded, _ in blocks:
        as_user, as_kernel = np.searchsorted(user, distinct), np.searchsorted(kernel, distinct)
        number = np.column_stack([as_user, as_kernel + len(user)]).ravel()
        numbers.append(number.astype(np.int32)[coded])
    length = np.concatenate([ids(), *(length for _, _, length in blocks)])
    return Chains(user, kernel, np.concatenate(numbers), np.cumsum(length) - length, length)


def _drain(stored: dict[bytes, int]) -> Iterator[list[bytes]]:
    remaining = list(reversed(stored))
    stored.clear()
    while remaining:
        yield list(islice(reversed(remaining), _CHAINS_PER_BLOCK))
        del remaining[-_CHAINS_PER_BLOCK:]


def _frames(block: list[bytes], return_addresses: bool) -> tuple[Addresses, Mask, Ids]:
    """The real frames of each chain, root first, and how many each chain has."""
    # Reversing the chains and then all the words leaves the chains in order and each root first.
    block.reverse()
    words = np.frombuffer(b"".join(block), "<i8")
    size = ids(map(len, block)) // 8
    start = np.cumsum(size) - size
    ip = start + 1

    marker = (words < 0) & (words >= _LOWEST_MARKER)
    marker[ip] = False
    context = np.flatnonzero(marker & ((words == CONTEXT_KERNEL) | (words == CONTEXT_USER)))
    in_kernel = np.repeat(words[context] == CONTEXT_KERNEL, np.diff(context, append=len(words)))

    # A chain usually opens by repeating the sample's ip.
    real = np.flatnonzero(~marker)
    second = real[np.minimum(np.searchsorted(real, ip) + 1, len(real) - 1)]
    repeats = (second > ip) & (second < start + size) & (words[second] == words[ip])
    keep = ~marker
    keep[second[repeats]] = False

    address = words.astype(np.uint64)
    if return_addresses:
        # The first entry of a context is where it was interrupted, not a return address.
        is_caller = np.append(False, ~marker[:-1]) & (words != 0)
        address -= is_caller
    length = np.add.reduceat(keep, start, dtype=np.int32)
    return address[keep][::-1].copy(), in_kernel[keep][::-1], length[::-1]
