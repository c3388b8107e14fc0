"""The values of each metric, launch by launch, paired between two sides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from profkit.accuracy.tolerances import OF_LABELS
from profkit.analysis.analyzed import Analysis
from profkit.analysis.launches import timed_launches
from profkit.comparison.rules import Key
from profkit.comparison.statistics import Floats
from profkit.model.profile import LATENCY, PROCESS, Metric
from profkit.runtimes.figures import CASE

LARGEST = 1e100
"""Anything beyond counts as infinite, so that no sum or ratio of values overflows."""


class Status(StrEnum):
    COMPARED = "compared"
    ADDED = "added"
    MISSING = "missing"
    ERRORED = "errored"


@dataclass
class Series:
    unit: str = ""
    launches: list[Floats] = field(default_factory=list)  # None of them empty.
    stretches: list[float] = field(default_factory=list)  # Of each launch, as in Metric.
    error: str = ""

    def values(self) -> Floats:
        return np.concatenate([np.empty(0), *self.launches])

    def medians(self) -> Floats:
        return np.array([np.median(values) for values in self.launches])

    @property
    def stretch(self) -> float:
        """That of a typical launch."""
        return float(np.median(self.stretches or [1]))


@dataclass(frozen=True)
class Pair:
    key: Key
    base: Series | None
    new: Series | None

    @property
    def unit(self) -> str:
        return (self.new or self.base or Series()).unit

    @property
    def status(self) -> Status:
        if self.new and self.new.error:
            return Status.ERRORED
        if self.new is None:
            return Status.MISSING
        if self.base is None:
            return Status.ADDED
        return Status.ERRORED if self.base.error else Status.COMPARED

    @property
    def why_not_compared(self) -> str:
        if self.status is not Status.ERRORED:
            return {Status.ADDED: "only in new", Status.MISSING: "only in base"}.get(
                self.status, ""
            )
        sides = {"new": self.new, "base": self.base}
        return "; ".join(f"{name} failed: {s.error}" for name, s in sides.items() if s and s.error)


def launch_metrics(analysis: Analysis) -> list[Metric]:
    """A run's metrics, once for each launch that counts."""
    profile = analysis.profile
    metrics = [metric for launch in timed_launches(profile.launches) for metric in launch.metrics]
    # A latency that comes from a trace's spans belongs to no launch's own report.
    known = {(metric.case, metric.name) for metric in metrics}
    metrics = [m for m in analysis.metrics if (m.case, m.name) not in known] + metrics
    # Accuracy is measured once, and kept with the first launch even if that was profiled.
    first = profile.launches[0].metrics if profile.launches else ()
    metrics += [m for m in first if m.name in OF_LABELS and m not in metrics]
    if profile.crashed:
        cases = dict.fromkeys(metric.case for metric in metrics if metric.name == LATENCY)
        error = "the benchmark did not finish"
        metrics += [Metric(case, LATENCY, "ns", (), error) for case in cases or [CASE]]
    return metrics


def pair_up(base: Sequence[Metric], new: Sequence[Metric]) -> list[Pair]:
    """A case and name that occurs several times in a list stands for as many launches."""
    if renamed := renamed_case(base, new):
        base = [m._replace(case=renamed[1]) if m.case == renamed[0] else m for m in base]
    before, after = _series(base), _series(new)
    return [Pair(each[0], before.get(each), after.get(each)) for each in after | before]


def renamed_case(base: Sequence[Metric], new: Sequence[Metric]) -> tuple[str, str] | None:
    """The two names, if each side measures one case and they call it differently."""

    def cases(metrics: Sequence[Metric]) -> list[str]:
        timed = {metric.case for metric in metrics if metric.name == LATENCY}
        return list(timed or {metric.case for metric in metrics})

    before, after = cases(base), cases(new)
    failed = any(metric.error for metric in (*base, *new))
    if PROCESS in before + after and not failed:
        return None  # The wall time of a process never stands in for a latency.
    return (before[0], after[0]) if len(before) == len(after) == 1 and before != after else None


def _series(metrics: Iterable[Metric]) -> dict[tuple[Key, str], Series]:
    """By unit too: values in different units are different metrics."""
    found: dict[tuple[Key, str], Series] = {}
    for metric in metrics:
        series = found.setdefault((Key(metric.case, metric.name), metric.unit), Series(metric.unit))
        series.error = series.error or metric.error
        if finite := [value for value in metric.values if abs(value) < LARGEST]:
            series.launches.append(np.array(finite, np.float64))
            series.stretches.append(metric.stretch)
    for series in found.values():
        if not series.launches:
            series.error = series.error or "it has no finite value"
    return found
