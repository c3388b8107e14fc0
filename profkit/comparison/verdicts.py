"""A verdict per metric, from two plain lists of metrics.

A change is a regression when it exceeds the threshold, and the rank test finds it larger than
drift could explain. A metric is unchanged when its whole interval lies within the threshold.
All else is inconclusive.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from profkit.comparison import statistics
from profkit.comparison.rules import OK, FailOn, Key, Rules, Threshold
from profkit.comparison.series import LARGEST, Pair, Series, Status, pair_up
from profkit.comparison.statistics import ALPHA, Floats
from profkit.errors import InputError
from profkit.model.profile import FIRST_INFERENCE, LATENCY, LOAD_TIME, PEAK_MEMORY, Metric
from profkit.model.verdict import Verdict

ADVISED_LAUNCHES = 10
_ONE_OFF = (LOAD_TIME, FIRST_INFERENCE, PEAK_MEMORY)
# A device that slows by one threshold over two runs in a row puts them just over half of it apart.
_DRIFT_PER_LIMIT = 0.58
_DRIFT_PER_NOISE = 2 / 3


@dataclass(eq=False)
class Change:
    """One metric of one case. Amounts are in the metric's unit."""

    key: Key
    unit: str
    status: Status
    threshold: Threshold
    gates: bool = False  # Whether it counts towards the overall verdict.
    higher_is_better: bool = False
    basis: Literal["launches", "repetitions", "exact", "average"] = "repetitions"
    # One value per launch or per repetition, as `basis` says.
    base_values: Floats = field(default_factory=lambda: np.empty(0))
    new_values: Floats = field(default_factory=lambda: np.empty(0))
    base: float | None = None
    new: float | None = None
    bounds: tuple[float, float] | None = None  # The 95% interval of `delta`.
    noise: float = 0
    outliers: int = 0
    p_uncorrected: float | None = None
    p: float | None = None
    p_beyond_drift: float = 1  # Of the same test against a base that has moved by `drift`.
    verdict: Verdict = Verdict.INCONCLUSIVE
    reason: str = ""
    launches_needed: int | None = None
    # Under the tflite policy: what the target is held against, and that suite's word for it.
    reference: str = ""
    result: str = ""

    @property
    def delta(self) -> float | None:
        return None if self.base is None or self.new is None else self.new - self.base

    @property
    def limit(self) -> float:
        return self.threshold.limit(self.base or 0)

    @property
    def drift(self) -> float:
        """How far two recordings of one build may lie apart. To a test that looks like a change."""
        return min(max(self.limit * _DRIFT_PER_LIMIT, self.noise * _DRIFT_PER_NOISE), self.limit)

    def exceeds(self, amount: float) -> bool:
        return abs(amount) > self.limit and not math.isclose(abs(amount), self.limit)

    def fraction(self, amount: float | None) -> float | None:
        """An amount as a fraction of the base. None where there is no such number."""
        if amount and self.base and math.isfinite(fraction := amount / abs(self.base)):
            return fraction
        return 0.0 if amount == 0 else None


def judge(
    base: Sequence[Metric], new: Sequence[Metric], rules: Rules | None = None
) -> list[Change]:
    """Repeat a metric in a list once for each launch. Those that gate come first."""
    rules = rules or Rules()
    pairs = pair_up(base, new)
    gating = _gating([pair.key for pair in pairs], rules)
    changes = [_measure(pair, pair.key in gating, rules) for pair in pairs]
    # Corrected apart, so that a benchmark's counters cost its latency no sensitivity.
    for gates in (True, False):
        _decide_together([c for c in changes if c.gates == gates and c.delta is not None])
    return sorted(changes, key=lambda change: not change.gates)


def overall(changes: Iterable[Change]) -> Verdict:
    """A case with nothing in the base to hold it against cannot sway the verdict."""
    return Verdict.overall(c.verdict for c in changes if c.gates and c.base is not None)


def findings(changes: Iterable[Change]) -> set[FailOn]:
    """Everything in the changes that a gate can be set to fail on."""
    gating = [change for change in changes if change.gates]
    words = {overall(gating), *(c.status for c in gating)}
    words |= {c.verdict for c in gating if c.base is not None}
    return {each for each in FailOn if each in words}


def _gating(keys: Sequence[Key], rules: Rules) -> set[Key]:
    named = set(filter(rules.names_metric, keys))
    if rules.gate:
        chosen = {key for key in keys if key.matches(*rules.gate)}
        if not chosen:
            known = ", ".join(dict.fromkeys(key.name for key in keys)) or "none"
            raise InputError(f"--gate matches no case or metric. The metrics are: {known}.")
        return chosen
    judged = {key.case for key in keys if key.name in (LATENCY, OK)}
    main = {key for key in keys if key.name in (LATENCY, OK) or key.case not in judged}
    return named | ({key for key in main if key.name not in _ONE_OFF} or main)


def _measure(pair: Pair, gates: bool, rules: Rules) -> Change:
    key, unit = pair.key, pair.unit
    change = Change(key, unit, pair.status, rules.threshold(key, unit), gates)
    change.higher_is_better = rules.is_better_higher(key, unit)
    sides = [side if side and not side.error else Series() for side in (pair.base, pair.new)]
    if all(len(side.launches) != 1 for side in sides):
        change.basis = "launches"
    values = [side.medians() if change.basis == "launches" else side.values() for side in sides]
    change.base_values, change.new_values = values
    change.base, change.new = (float(np.median(each)) if len(each) else None for each in values)

    if change.delta is None:
        change.reason = pair.why_not_compared
        if pair.status is Status.ERRORED and change.base is not None:
            change.verdict = Verdict.REGRESSED
    elif rules.is_exact(key, unit):
        change.basis, change.bounds = "exact", (change.delta, change.delta)
    elif max(map(len, values)) > 1:
        _test(change, change.base or 0, change.delta)
    return change


def _test(change: Change, median: float, delta: float) -> None:
    """Times and sizes change by a factor, so positive values are compared by their logarithms."""
    sides = [change.base_values, change.new_values]
    if by_factor := all((side > 1 / LARGEST).all() for side in sides):
        sides = list(map(np.log, sides))
    deviation = statistics.noise(*sides)
    base, new = (statistics.without_outliers(side, deviation) for side in sides)
    change.outliers = sum(map(len, sides)) - len(base) - len(new)
    change.noise = statistics.noise(base, new) * (median if by_factor else 1)
    change.p_uncorrected = statistics.rank_test(base, new)
    if not (shifts := statistics.shift_interval(base, new)):
        return
    low, high = map(float, median * np.expm1(shifts) if by_factor else shifts)
    # The interval is centred on another estimate than the difference of the medians.
    change.bounds = (min(low, delta), max(high, delta))
    if change.exceeds(delta) and (low if delta > 0 else -high) > change.drift:
        drift = math.copysign(change.drift, delta)
        drifted = base + (math.log1p(drift / median) if by_factor else drift)
        change.p_beyond_drift = statistics.rank_test(drifted, new)


def _decide_together(changes: Sequence[Change]) -> None:
    """Each further test is another chance of a false alarm, which the correction takes back."""
    tested = [change for change in changes if change.p_uncorrected is not None]
    plain = statistics.corrected([change.p_uncorrected or 0 for change in tested])
    beyond_drift = statistics.corrected([change.p_beyond_drift for change in tested])
    for change, *p_values in zip(tested, plain, beyond_drift, strict=True):
        change.p, change.p_beyond_drift = p_values
    for change in changes:
        delta = change.delta or 0
        is_real = change.basis == "exact" or change.p_beyond_drift <= ALPHA
        if is_real and change.exceeds(delta):
            better = (delta > 0) == change.higher_is_better
            change.verdict = Verdict.IMPROVED if better else Verdict.REGRESSED
        elif change.bounds and not any(map(change.exceeds, change.bounds)):
            change.verdict = Verdict.UNCHANGED
        else:
            _explain(change, max(len(tested), 1))


def _explain(change: Change, tests: int) -> None:
    """Say what hides the answer, and how many launches would show it."""
    size, limit = abs(change.delta or 0), change.limit
    have = min(len(change.base_values), len(change.new_values))
    gap = max(size - change.drift, limit - size, limit / 4) or change.noise or 1
    needed = statistics.samples_needed(change.noise, gap, tests)
    if change.basis == "launches":
        change.launches_needed = max(needed, math.ceil(1.5 * have))
    else:
        change.launches_needed = max(ADVISED_LAUNCHES, math.ceil(needed / have))

    if have == 1:
        change.reason = "measured once"
    elif have < statistics.samples_needed(0, 1, tests):
        change.reason = f"too few {change.basis}"
    elif change.bounds and size > limit / 2 > change.bounds[1] - change.bounds[0]:
        change.reason = "close to the threshold"
    else:
        change.reason = "too noisy"
