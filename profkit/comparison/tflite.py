"""The rules of TFLite's Delegate Performance Benchmark: averages against a limit, and no test.

Each case is one of that suite's models.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from profkit.comparison.change import Change
from profkit.comparison.rules import OK, Rules
from profkit.comparison.series import Pair, Status, pair_up
from profkit.errors import InputError
from profkit.model.profile import FIRST_INFERENCE, LATENCY, LOAD_TIME, WARMUP, Metric, Notice
from profkit.model.verdict import Verdict

STARTUP_OVERHEAD = "startup_overhead"
NOT_JUDGED = "N/A"


class Result(StrEnum):
    PASS = "PASS"
    PASS_WITH_WARNING = "PASS_WITH_WARNING"
    FAIL = "FAIL"

    @staticmethod
    def worst(results: Iterable["Result"]) -> "Result":
        return max(results, key=list(Result).index)


class Candidate(NamedTuple):
    name: str
    backend: str  # Empty if unknown, which is taken to be the same as any other.
    metrics: Sequence[Metric]


class Summary(NamedTuple):
    """One model against one reference."""

    model: str
    reference: str
    strict: bool
    result: Result


class Outcome(NamedTuple):
    changes: list[Change]
    summaries: list[Summary]

    def by_model(self) -> dict[str, Result]:
        models: dict[str, list[Result]] = {}
        for summary in self.summaries:
            models.setdefault(summary.model, []).append(summary.result)
        return {model: Result.worst(results) for model, results in models.items()}

    @property
    def result(self) -> Result:
        return Result.worst(summary.result for summary in self.summaries)

    @property
    def verdict(self) -> Verdict:
        if self.result is Result.FAIL:
            return Verdict.REGRESSED
        improved = any(c.gates and c.verdict is Verdict.IMPROVED for c in self.changes)
        return Verdict.IMPROVED if improved and self.result is Result.PASS else Verdict.UNCHANGED


def apply(references: Sequence[Candidate], target: Candidate, rules: Rules) -> Outcome:
    outcome = Outcome([], [])
    for reference in references:
        strict = len({reference.backend, target.backend} - {""}) <= 1
        pairs = pair_up(_with_startup(reference.metrics), _with_startup(target.metrics))
        models: dict[str, list[Change]] = {}
        for pair in pairs:
            outcome.changes.append(change := _judge(pair, reference.name, rules))
            if change.gates:
                models.setdefault(pair.key.case, []).append(change)
        outcome.summaries.extend(
            Summary(model, reference.name, strict, _summarize(changes, strict))
            for model, changes in models.items()
        )
    if not outcome.summaries:
        raise InputError(
            "the tflite policy judges latency or accuracy, and the inputs hold neither. Give a "
            "benchmark's results, or leave out --policy."
        )
    outcome.changes.sort(key=lambda change: not change.gates)
    return outcome


def accuracy_result(reference_good: bool, target_good: bool) -> Result:
    """To be wrong where the reference is wrong too is no regression."""
    if target_good:
        return Result.PASS
    return Result.FAIL if reference_good else Result.PASS_WITH_WARNING


def _summarize(changes: Sequence[Change], strict: bool) -> Result:
    """Another backend may trade start-up for latency, and neither for accuracy."""
    speed = {Result(change.result) for change in changes if change.key.name != OK}
    accuracy = {Result(change.result) for change in changes if change.key.name == OK}
    traded = not strict and len(speed) > 1
    return Result.worst(accuracy | ({Result.PASS_WITH_WARNING} if traded else speed))


def _judge(pair: Pair, reference: str, rules: Rules) -> Change:
    threshold = rules.threshold(pair.key, pair.unit)
    change = Change(pair.key, pair.unit, pair.status, threshold, basis="average")
    change.gates = pair.key.name in (LATENCY, STARTUP_OVERHEAD, OK)
    change.higher_is_better = rules.is_better_higher(pair.key, pair.unit)
    change.reference, change.reason = reference, pair.why_not_compared
    if pair.base and not pair.base.error:
        change.base_values = pair.base.values()
        change.base = float(change.base_values.mean())
    if pair.new and not pair.new.error:
        change.new_values = pair.new.values()
        change.new = float(change.new_values.mean())

    delta, limit = change.delta or 0, change.limit
    if not change.gates:
        change.result = NOT_JUDGED
    elif pair.key.name == OK and pair.status is Status.COMPARED:
        change.result = accuracy_result(not change.base, not change.new)
        change.verdict = Verdict.REGRESSED if change.result is Result.FAIL else Verdict.UNCHANGED
    elif pair.status is not Status.COMPARED or delta > limit:
        change.result, change.verdict = Result.FAIL, Verdict.REGRESSED
    else:
        change.result = Result.PASS_WITH_WARNING if delta > 0 else Result.PASS
        change.verdict = Verdict.IMPROVED if delta < -limit else Verdict.UNCHANGED
    return change


def approximations(metrics: Sequence[Metric]) -> Iterator[Notice]:
    names = {metric.name for metric in metrics}
    if {LOAD_TIME, FIRST_INFERENCE} <= names and not {WARMUP, STARTUP_OVERHEAD} & names:
        yield Notice(
            "approximate-startup",
            "The average warm-up time was not reported, so the start-up overhead counts the first "
            f"inference instead. Report the metric `{WARMUP}` or `{STARTUP_OVERHEAD}`.",
        )


def _with_startup(metrics: Sequence[Metric]) -> list[Metric]:
    """Start-up overhead is the load time plus how much longer a warm-up inference takes."""
    cases: dict[str, dict[str, list[float]]] = {}
    for metric in metrics:
        if metric.values and metric.unit == "ns":
            cases.setdefault(metric.case, {}).setdefault(metric.name, []).extend(metric.values)
    derived = []
    for case, own in cases.items():
        mean = {name: float(np.mean(values)) for name, values in own.items()}
        warmup = mean.get(WARMUP, mean.get(FIRST_INFERENCE))
        if (
            STARTUP_OVERHEAD not in mean
            and warmup is not None
            and {LOAD_TIME, LATENCY} <= set(mean)
        ):
            overhead = max(mean[LOAD_TIME] + warmup - mean[LATENCY], 0)
            derived.append(Metric(case, STARTUP_OVERHEAD, "ns", (overhead,)))
    return [*metrics, *derived]
