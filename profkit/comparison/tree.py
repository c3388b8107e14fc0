"""Two runs' stacks in one tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from profkit.profile.code import Function
from profkit.profile.columns import Ints, sum_by
from profkit.profile.stacks import ROOT, StackTable

_NOTABLE_SHARE = 0.01
_NEARLY_ALL = 0.95


class PairedTree(NamedTuple):
    functions: list[Function]  # Each with its binary's base name.
    nodes: StackTable  # Frames index `functions`.
    # Per node, the summed weight of the samples that end there.
    base_self: Ints
    new_self: Ints


def with_common_roots(tree: PairedTree) -> PairedTree:
    """Hang stacks that lost their outermost frames where the other run has them.

    Whether an unwinder gets from `main` down to `_start` varies between runs, and without this
    the two runs' stacks would then have no node in common.
    """
    functions, nodes, *weights = tree
    totals = [nodes.subtree_sums(own) for own in weights]
    frame = nodes.frame.copy()
    replacements: list[tuple[int, ...]] = [(number,) for number in range(len(functions))]
    for cut, whole in (totals, totals[::-1]):
        for root in np.flatnonzero((nodes.parent == ROOT) & (cut > _NOTABLE_SHARE * cut[ROOT])):
            places = np.flatnonzero(nodes.frame == nodes.frame[root])
            place = int(places[whole[places].argmax()])
            if place != root and whole[place] > _NEARLY_ALL * whole[places].sum():
                frame[root] = len(replacements)
                replacements.append(tuple(nodes.path(place)))
    if len(replacements) == len(functions):
        return tree
    joined, moved = replace(nodes, frame=frame).rewrite(replacements)
    base, new = (sum_by(moved, own, len(joined)) for own in weights)
    return PairedTree(functions, joined, base, new)
