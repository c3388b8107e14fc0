"""The operator breakdown, for the page."""

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.analysis.operators import Operator
from profkit.analysis.roles import Phases
from profkit.analysis.spans import enclosing, self_times
from profkit.model.profile import Profile
from profkit.output.packing import Data, Steps
from profkit.report.html.tally import Tally

MAX_CALL_ROWS = 50_000


def operator_data(analysis: Analysis, origin: int) -> Data:
    profile, breakdown = analysis.profile, analysis.breakdown
    phases = Phases(profile)
    inferences = profile.spans.take(phases.inferences)
    inferences = inferences.take(np.argsort(inferences.start))
    return {
        "inferences": {"start": Steps(inferences.start - origin), "duration": inferences.duration},
        "breakdown": {
            "node": [_row(operator) for operator in breakdown.operators],
            "type": [_row(operator) for operator in breakdown.by_type()],
            "estimated": breakdown.estimated,
            "inferences": breakdown.inferences,
            "inferenceNs": breakdown.inference_ns,
            "wholeNs": breakdown.whole_ns,
            "remainderNs": breakdown.remainder_ns,
            "warmupNs": breakdown.warmup_ns,
            "calls": _calls(profile, phases, origin) if len(phases.operators) else None,
        },
    }


def _row(operator: Operator) -> Data:
    p50, p95 = np.percentile(operator.call_ns, (50, 95)) if len(operator.call_ns) else (None, None)
    return {
        "name": operator.label.name,
        "type": operator.type,
        "shapes": operator.label.shapes,
        "backend": operator.label.backend,
        "labels": operator.label_ids,
        "calls": operator.calls,
        "selfNs": operator.self_ns,
        "totalNs": operator.total_ns,
        "warmupNs": operator.warmup_ns,
        "p50": p50,
        "p95": p95,
        "gflops": operator.gflops,
        "weights": operator.weights,
        "spinning": operator.spinning,
        "waiting": operator.waiting,
    }


def _calls(profile: Profile, phases: Phases, origin: int) -> Data:
    """Each call's self time, from which the page sums a selected time range."""
    spans = profile.spans.take(phases.operators)
    measured, _ = phases.classify(spans.thread, spans.start)
    own = self_times(spans, enclosing(spans))
    middle = spans.start + spans.duration // 2 - origin
    return Tally(spans.label, spans.thread, spans.label, measured, middle, own).data(MAX_CALL_ROWS)
