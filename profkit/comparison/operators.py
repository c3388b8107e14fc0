"""The operators of two runs, ranked by how much their time changed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.analysis.operators import Operator
from profkit.analysis.roles import Phases
from profkit.analysis.spans import enclosing, running_at, self_times
from profkit.comparison.alignment import Node, match_nodes
from profkit.comparison.ranking import Cause, Ranking, Scale, presence, ranked
from profkit.profile.columns import NONE, groups, sum_by
from profkit.profile.profile import Profile
from profkit.profile.timeline import Event, SpanLabel


def rank_operators(base: Analysis, new: Analysis) -> tuple[Ranking, Ranking]:
    """By node, and by type."""
    if not base.breakdown.operators or not new.breakdown.operators:
        return Ranking(), Ranking()
    scale = _scale(base, new)
    before = _nodes(base, scale.base, scale.per_inference)
    after = _nodes(new, scale.new, scale.per_inference)
    old_types, types = _by_type(before), _by_type(after)
    by_type = ranked(_cause(old_types.get(kind), types.get(kind)) for kind in old_types | types)
    if base.breakdown.estimated or new.breakdown.estimated:
        # Symbols tell types apart, but not nodes.
        return Ranking(scale, by_type, "samples"), Ranking(scale, by_type, "samples")
    by_node = ranked(_cause(*pair) for pair in match_nodes(before, after))
    return Ranking(scale, by_node, "spans"), Ranking(scale, by_type, "spans")


def _nodes(analysis: Analysis, divisor: float, per_inference: bool) -> list[Node]:
    """In the order run."""
    place = _run_order(analysis.profile)
    typical = _median_times(analysis.profile) if per_inference else {}
    return [
        Node(
            op.label.name,
            op.type,
            typical.get(op.label, _amount(op) / divisor),
            op.label.shapes,
            op.label.backend,
        )
        for op in sorted(analysis.breakdown.operators, key=lambda op: place.get(op.label, 0))
    ]


def _median_times(profile: Profile) -> dict[SpanLabel, float]:
    """The median self time per inference, of each operator that runs in all of them.

    A mean would blame whichever operator was running when the scheduler took the core away.
    """
    phases = Phases(profile)
    spans = profile.spans.take(phases.operators)
    own = self_times(spans, enclosing(spans))
    inference = running_at(profile.spans, phases.inferences, spans.start)
    inside = np.flatnonzero(inference != NONE)
    medians = {}
    for label, rows in groups(spans.label[inside]).items():
        seen, position = np.unique(inference[inside[rows]], return_inverse=True)
        if len(seen) == len(phases.inferences):
            sums = sum_by(position, own[inside[rows]], len(seen))
            medians[profile.labels[label]] = float(np.median(sums))
    return medians


def _run_order(profile: Profile) -> dict[SpanLabel, int]:
    totals = profile.operator_totals.rows if profile.operator_totals else ()
    ran = profile.spans.label[np.argsort(profile.spans.start, kind="stable")]
    labels, first = np.unique(ran, return_index=True)
    traced = {profile.labels[n]: at for n, at in zip(labels.tolist(), first.tolist(), strict=True)}
    return {row.label: at for at, row in enumerate(totals)} | traced


def _by_type(nodes: Sequence[Node]) -> dict[str, Node]:
    sums: dict[str, float] = defaultdict(float)
    for node in nodes:
        sums[node.type] += node.amount
    return {kind: Node(kind, kind, amount) for kind, amount in sums.items()}


def _scale(base: Analysis, new: Analysis) -> Scale:
    counts = _timed_inferences(base), _timed_inferences(new)
    # Wall time from spans and CPU time from samples compare only as shares.
    if all(counts) and base.breakdown.estimated == new.breakdown.estimated:
        return Scale(True, "ns", *counts)
    # Among the recognised operators alone, one that symbols miss would inflate all the others.
    whole = _sampled_whole if base.breakdown.estimated and new.breakdown.estimated else _timed_whole
    return Scale(False, "", whole(base) or 1, whole(new) or 1)


def _timed_whole(analysis: Analysis) -> int:
    return sum(map(_amount, analysis.breakdown.operators))


def _sampled_whole(analysis: Analysis) -> int:
    event = _clock(analysis) or analysis.profile.events[0]
    return int((event.weight if event.measured is None else event.weight[event.measured]).sum())


def _clock(analysis: Analysis) -> Event | None:
    return next((event for event in analysis.profile.events if event.unit == "ns"), None)


def _timed_inferences(analysis: Analysis) -> int:
    if not analysis.breakdown.estimated:
        return analysis.breakdown.inferences
    clock = _clock(analysis)
    return 0 if clock is None else analysis.sampled_inferences(clock)


def _amount(node: Operator) -> int:
    """Samples of an event that is no clock give an operator a weight but no time."""
    untimed = node.source == "samples" and not node.self_ns
    return next(iter(node.weights.values()), 0) if untimed else node.self_ns


def _cause(old: Node | None, node: Node | None) -> Cause:
    shown = node or old
    assert shown is not None
    details = {
        "type": shown.type,
        "shapes": shown.shapes,
        "backend": shown.backend,
        "base_name": old.name if old else "",
        "base_shapes": old.shapes if old else "",
    }
    status = presence(old is not None, node is not None)
    return Cause(shown.name, old.amount if old else 0, node.amount if node else 0, status, details)
