"""The stacks of some samples, taken out of the prefix tree that all samples share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from profkit.profile.columns import Ids, Rows
from profkit.profile.stacks import ROOT, StackTable

_BATCH = 1 << 14  # Spelled out all at once, a million stacks would take gigabytes.


def leaf_first(stacks: StackTable, stack: Rows) -> Iterator[tuple[Ids, list[int]]]:
    """Batches of stacks: their frames end to end, and the bounds between one stack and the next."""
    for first in range(0, len(stack), _BATCH):
        node = stack[first : first + _BATCH]
        depth = np.searchsorted(stacks.level_ends, node, side="right")
        bounds = np.append(0, np.cumsum(depth))
        frames, at = np.empty(bounds[-1], np.int32), bounds[:-1]
        while (unfinished := node != ROOT).any():
            node, at = node[unfinished], at[unfinished]
            frames[at] = stacks.frame[node]
            node, at = stacks.parent[node], at + 1
        yield frames, bounds.tolist()


def leaf_first_lists(stacks: StackTable, stack: Rows) -> Iterator[list[int]]:
    for frames, bounds in leaf_first(stacks, stack):
        flat = frames.tolist()
        yield from (flat[start:end] for start, end in pairwise(bounds))


def with_ancestors(stacks: StackTable, stack: Rows) -> Rows:
    """The given stacks and every prefix of them but the empty one, parents first."""
    used = np.zeros(len(stacks), np.bool_)
    while len(stack := np.unique(stack[(stack != ROOT) & ~used[stack]])):
        used[stack] = True
        stack = stacks.parent[stack]
    return np.flatnonzero(used)
