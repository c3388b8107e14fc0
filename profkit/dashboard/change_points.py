"""The runs at which a metric moved to a new level and stayed there.

A run counts as one value: two recordings of one build differ by more than the launches of either
suggest. Each run starts as a stretch of its own, and the most alike neighbours are joined until
the rank test and the threshold tell each stretch from the next.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from profkit.comparison.rules import Rules, Threshold
from profkit.comparison.statistics import ALPHA, noise, rank_test
from profkit.comparison.verdicts import judge
from profkit.profile.profile import Metric
from profkit.profile.verdict import Verdict

WINDOW = 25  # The runs on each side of a change point that give its levels.
_SMOOTHING = 5  # A running median of this many hides two stray runs and keeps an edge.
# Each place in a history is another chance of a false alarm. Past this many the correction stops
# growing, or a long history would hide what a short one shows.
_MOST_CHANCES = 200
_NEWEST = 5  # So few runs may be too few for the rank test, and are judged by their launches.
_STRAY_DEVIATIONS = 4

Values = Sequence[float]


class ChangePoint(NamedTuple):
    at: int  # The first run at the new level.
    before: float
    after: float
    confirmed: bool = True


def find_change_points(
    runs: Sequence[Values], threshold: Threshold, exact: bool = False
) -> list[ChangePoint]:
    """`runs` has the median of each launch of each run, oldest first."""
    values = [median(launches) for launches in runs]
    if exact:
        changes = (ChangePoint(at, *pair) for at, pair in enumerate(pairwise(values), 1))
        return [change for change in changes if _matters(change, threshold)]
    if max(values) - min(values) <= threshold.limit(min(map(abs, values))):
        return []
    edges = [0, *_boundaries(values, threshold), len(values)]
    for n in range(1, len(edges) - 1):
        edges[n] = _best_place(values, *edges[n - 1 : n + 2])
    changes = (_change(values, *edges[n : n + 3]) for n in range(len(edges) - 2))
    found = [change for change in changes if _matters(change, threshold)]
    return found + _unconfirmed(runs, values, edges[-2], threshold)


def _sides(values: Values, start: int, at: int, end: int) -> tuple[Values, Values]:
    return values[max(start, at - WINDOW) : at], values[at : min(end, at + WINDOW)]


def _change(values: Values, start: int, at: int, end: int) -> ChangePoint:
    before, after = _sides(values, start, at, end)
    return ChangePoint(at, median(before), median(after))


def _matters(change: ChangePoint, threshold: Threshold) -> bool:
    return abs(change.after - change.before) > threshold.limit(change.before)


def _boundaries(values: Values, threshold: Threshold) -> list[int]:
    alpha = ALPHA / min(len(values), _MOST_CHANCES)
    if 2 / math.comb(short := min(len(values), 2 * WINDOW), short // 2) > alpha:
        return []
    padded = np.pad(values, _SMOOTHING // 2, "reflect")
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING), 1).tolist()

    def weighed(at: int) -> tuple[float, int, tuple[int, int]]:
        start, end = around[at]
        _, before, after, _ = _change(smooth, start, at, end)
        evidence = (1 / min(at - start, WINDOW) + 1 / min(end - at, WINDOW)) ** -0.5
        return evidence * abs(after - before) / (abs(after) + abs(before) or 1), at, around[at]

    def holds(start: int, at: int, end: int) -> bool:
        before, after = _sides(values, start, at, end)
        return (
            2 / math.comb(len(before) + len(after), len(after)) <= alpha
            and _matters(_change(values, start, at, end), threshold)
            and rank_test(np.array(before), np.array(after)) <= alpha
        )

    # Each boundary, with those on either side of it.
    edges = [0, *(at for at in range(1, len(values)) if smooth[at] != smooth[at - 1]), len(values)]
    around = {at: (start, end) for start, at, end in zip(edges, edges[1:], edges[2:], strict=False)}
    heapq.heapify(queue := list(map(weighed, around)))
    while queue:
        _, at, (start, end) = heapq.heappop(queue)
        if around.get(at) != (start, end) or holds(start, at, end):
            continue
        del around[at]
        if start in around:
            around[start] = (around[start][0], end)
            heapq.heappush(queue, weighed(start))
        if end in around:
            around[end] = (start, around[end][1])
            heapq.heappush(queue, weighed(end))
    return list(around)


def _best_place(values: Values, start: int, at: int, end: int) -> int:
    """Smoothing can move an edge by a run or two, and so blame the wrong commit."""
    _, before, after, _ = _change(values, start, at, end)
    first, last = max(start + 1, at - _SMOOTHING), min(end - 1, at + _SMOOTHING)
    gains = [abs(value - before) - abs(value - after) for value in values[first:last]]
    return first + int(np.argmin(np.cumsum([0, *gains])))


def _unconfirmed(
    runs: Sequence[Values], values: Values, start: int, threshold: Threshold
) -> list[ChangePoint]:
    """The newest runs, if all stand out of the history and `compare` would call it a change."""
    for at in range(max(len(values) - _NEWEST, start + 1), len(values)):
        before, after = _sides(values, start, at, len(values))
        change = ChangePoint(at, median(before), median(after), confirmed=False)
        side = math.copysign(1, change.after - change.before)
        nearest = min(side * (value - change.before) for value in after)
        if nearest <= threshold.limit(change.before):
            continue
        if nearest <= _STRAY_DEVIATIONS * noise(np.array(before), np.array(before)):
            continue
        base, new = (
            [Metric("", "", "", (value,)) for launches in part for value in launches]
            for part in (runs[max(start, at - _NEWEST) : at], runs[at:])
        )
        (judged,) = judge(base, new, Rules([threshold._replace(unit="", pattern="")]))
        if judged.verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            return [change]
    return []
