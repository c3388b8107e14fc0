"""The rules of TFLite's Delegate Performance Benchmark: averages against a limit, and no test.

Each case is one of that suite's models.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.comparison.change import Change
from profkit.comparison.pairs import Pair, Status, pair_up
from profkit.comparison.policy import DefaultPolicy, Side, Speed
from profkit.comparison.rules import OK, FailOn, Rules
from profkit.comparison.section import Ruling, Section
from profkit.errors import InputError
from profkit.profile.metric_names import FIRST_INFERENCE, LATENCY, LOAD_TIME, WARMUP
from profkit.profile.profile import Metric, Notice
from profkit.profile.verdict import Verdict
from profkit.render.tables import Table

STARTUP_OVERHEAD = "startup_overhead"
NOT_JUDGED = "N/A"


class Grade(StrEnum):
    PASS = "PASS"
    PASS_WITH_WARNING = "PASS_WITH_WARNING"
    FAIL = "FAIL"

    @staticmethod
    def worst(grades: Iterable["Grade"]) -> "Grade":
        return max(grades, key=list(Grade).index)

    @property
    def ruling(self) -> Ruling:
        warnings = [FailOn.WARNING] if self is Grade.PASS_WITH_WARNING else []
        verdict = Verdict.REGRESSED if self is Grade.FAIL else Verdict.UNCHANGED
        return Ruling(verdict, frozenset(warnings))


class Summary(NamedTuple):
    """One model against one reference."""

    model: str
    reference: str
    strict: bool
    result: Grade


class TflitePolicy(DefaultPolicy):
    def judge_speed(self, references: Sequence[Side], new: Side) -> Speed:
        sides = [*references, new]
        backends = self.rules.backends or [_backend(side.analysis) for side in sides]
        if len(backends) != len(sides):
            raise InputError(f"give --backend once for each of the {len(sides)} inputs, in order.")
        changes: list[Change] = []
        summaries: list[Summary] = []
        for reference, backend in zip(references, backends, strict=False):
            pairs = pair_up(_with_startup(reference.metrics), _with_startup(new.metrics))
            changes += (own := [_judge(pair, reference.name, self.rules) for pair in pairs])
            strict = len({backend, backends[-1]} - {""}) <= 1  # An unknown one counts as the same.
            summaries += _summaries([change for change in own if change.gates], strict)
        if not summaries:
            raise InputError(
                "the tflite policy judges latency or accuracy, and the inputs hold neither. Give a "
                "benchmark's results, or leave out --policy."
            )
        gating = [change for change in changes if change.gates]
        grade = Grade.worst(summary.result for summary in summaries)
        verdict, findings = grade.ruling
        if grade is Grade.PASS and any(change.verdict is Verdict.IMPROVED for change in gating):
            verdict = Verdict.IMPROVED
        findings |= {FailOn(c.status) for c in gating if c.status is not Status.COMPARED}
        warnings = [notice for side in sides for notice in _approximations(side.metrics)]
        changes.sort(key=lambda change: not change.gates)
        return Speed(changes, Ruling(verdict, findings), [_section(summaries, grade, warnings)])

    def judge_accuracy(self, references_passed: Sequence[bool], new_passed: bool) -> Ruling:
        return Grade.worst(_accuracy(each, new_passed) for each in references_passed).ruling

    def grade(self, ruling: Ruling) -> Grade:
        if ruling.verdict is Verdict.REGRESSED or FailOn.UNMEASURED in ruling.findings:
            return Grade.FAIL
        return Grade.PASS_WITH_WARNING if FailOn.WARNING in ruling.findings else Grade.PASS


def _accuracy(reference_good: bool, target_good: bool) -> Grade:
    """To be wrong where the reference is wrong too is no regression."""
    if target_good:
        return Grade.PASS
    return Grade.FAIL if reference_good else Grade.PASS_WITH_WARNING


def _summaries(changes: Sequence[Change], strict: bool) -> Iterator[Summary]:
    """Another backend may trade start-up for latency, and neither for accuracy."""
    models: dict[str, list[Change]] = {}
    for change in changes:
        models.setdefault(change.key.case, []).append(change)
    for model, own in models.items():
        speed = {Grade(change.result) for change in own if change.key.name != OK}
        accuracy = {Grade(change.result) for change in own if change.key.name == OK}
        traded = not strict and len(speed) > 1
        grade = Grade.worst(accuracy | ({Grade.PASS_WITH_WARNING} if traded else speed))
        yield Summary(model, own[0].reference, strict, grade)


def _section(summaries: Sequence[Summary], grade: Grade, warnings: list[Notice]) -> Section:
    models: dict[str, Grade] = {}
    for each in summaries:
        models[each.model] = Grade.worst([each.result, models.get(each.model, Grade.PASS)])
    cells = [
        [s.model, s.reference, "same (strict)" if s.strict else "other", s.result]
        for s in summaries
    ]
    cells += [[model, "(all)", "", result] for model, result in (models | {"(all)": grade}).items()]
    data = {
        "result": grade,
        "models": [{"model": model, "result": result} for model, result in models.items()],
        "references": [summary._asdict() for summary in summaries],
    }
    table = Table("Summaries", ["model", "reference", "backend", "result"], cells)
    return Section("tflite", data, [table], warnings=warnings)


def _backend(analysis: Analysis) -> str:
    return analysis.profile.setting.get("backend") or analysis.breakdown.busiest_backend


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
        change.result = _accuracy(not change.base, not change.new)
        change.verdict = Verdict.REGRESSED if change.result is Grade.FAIL else Verdict.UNCHANGED
    elif pair.status is not Status.COMPARED or delta > limit:
        change.result, change.verdict = Grade.FAIL, Verdict.REGRESSED
    else:
        change.result = Grade.PASS_WITH_WARNING if delta > 0 else Grade.PASS
        change.verdict = Verdict.IMPROVED if delta < -limit else Verdict.UNCHANGED
    return change


def _approximations(metrics: Sequence[Metric]) -> Iterator[Notice]:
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
