"""Stacks of functions instead of addresses, and the time in each function."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from profkit.profile.code import Function
from profkit.profile.columns import NONE, Ids, Interner, Ints, Mask, factorize, ids, sum_by
from profkit.profile.profile import Profile
from profkit.profile.stacks import ROOT


class Call(NamedTuple):
    function: int  # Into CallTree.functions.
    inlined: bool


class FunctionTime(NamedTuple):
    function: Function
    self: int
    total: int  # Recursion counts once.


class CallTree:
    """A symbolized profile's stacks, with inline frames expanded and equal paths merged."""

    def __init__(self, profile: Profile) -> None:
        functions, calls = Interner[Function](), Interner[Call]()
        expansions = [
            tuple(calls[Call(functions[frame.function], frame.inlined)] for frame in place.frames)
            for place in profile.locations
        ]
        # The frames of `nodes` index `calls`.
        self.nodes, self.node_of_stack = profile.stacks.rewrite(expansions)
        self.functions = list(functions)
        self.calls = list(calls)

    def self_weights(self, stack: Ids, weight: Ints) -> Ints:
        """Per node, the weight of the samples that end there."""
        return sum_by(self.node_of_stack[stack], weight, len(self.nodes))

    def function_times(self, stack: Ids, weight: Ints) -> list[FunctionTime]:
        """Every function that the given samples touch, by falling self time.

        The cost follows the samples and not the tree, so asking once per operator is cheap.
        """
        node, position = factorize(self.node_of_stack[stack])
        weight = sum_by(position, weight, len(node))
        node, weight = node[node != ROOT], weight[node != ROOT]
        own = sum_by(self._function[node], weight, len(self.functions))
        total = np.zeros_like(own)
        touched = np.zeros(len(own), np.bool_)
        while len(node):
            function = self._function[node]
            touched[function] = True
            np.add.at(total, function, weight * self._is_first_call[node])
            # Sorted nodes have sorted parents, so siblings merge without another sort.
            node = self.nodes.parent[node]
            starts = np.flatnonzero(np.diff(node, prepend=ROOT))
            node, weight = node[starts], np.add.reduceat(weight, starts)
        times = [
            FunctionTime(self.functions[number], int(own[number]), int(total[number]))
            for number in np.flatnonzero(touched)
        ]
        return sorted(times, key=lambda time: (-time.self, -time.total, time.function))

    @cached_property
    def _function(self) -> Ids:
        return ids([*(call.function for call in self.calls), NONE])[self.nodes.frame]

    @cached_property
    def _is_first_call(self) -> Mask:
        """Per node, whether none of its ancestors is the same function."""
        size = self.nodes.subtree_sums(np.ones(len(self.nodes), np.int64))
        preorder = np.zeros(len(self.nodes), np.int64)
        for level in self.nodes.levels():
            parent = self.nodes.parent[level]
            before = np.cumsum(size[level]) - size[level]
            before -= before[np.searchsorted(parent, parent)]
            preorder[level] = preorder[parent] + 1 + before
        # A subtree is an interval of the preorder. Give each function a range of its own; a node
        # is then recursive if an interval that starts earlier is still open.
        start = preorder + self._function.astype(np.int64) * len(self.nodes)
        order = np.argsort(start)
        start = start[order]
        open_until = np.maximum.accumulate(start + size[order])
        first = np.ones(len(order), np.bool_)
        first[order[1:]] = start[1:] >= open_until[:-1]
        return first
