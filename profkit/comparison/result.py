"""A finished comparison, in each of the forms that it can take."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from profkit.analysis.analyzed import Analysis
from profkit.comparison import cautions, tflite, verdicts
from profkit.comparison.accuracy import accuracy_section
from profkit.comparison.data import comparison_data
from profkit.comparison.functions import PairedSamples
from profkit.comparison.operators import rank_operators
from profkit.comparison.ranking import Ranking
from profkit.comparison.rules import ALWAYS_FAILS, FailOn, Policy, Rules
from profkit.comparison.section import Section
from profkit.comparison.series import launch_metrics, renamed_case
from profkit.comparison.summary import DEFAULT_ROWS, as_summary, tflite_section
from profkit.errors import InputError, one_of
from profkit.loading import Loaded
from profkit.model.profile import Notice, Profile
from profkit.model.verdict import Verdict
from profkit.output.formats import ReportFormat
from profkit.report.report import Report

if TYPE_CHECKING:
    from profkit.accuracy.result import Accuracy


class Side(NamedTuple):
    name: str  # For people: a path, or a command.
    analysis: Analysis
    accuracy: "Accuracy | None" = None

    @staticmethod
    def of(name: str, loaded: Loaded) -> "Side":
        return Side(name, loaded.analysis, Report(loaded).accuracy)


class Comparison:
    """Made by `compare`. With several references, the causes are found against the first."""

    def __init__(self, references: Sequence[Side], new: Side, rules: Rules | None = None) -> None:
        if not references:
            raise InputError("there is nothing to compare with. Give two inputs: BASE NEW.")
        self.references, self.base, self.new = list(references), references[0], new
        self.rules = rules or Rules()
        self.sections: list[Section] = []  # Append to add a check of your own.
        self._metrics = [launch_metrics(side.analysis) for side in (*references, new)]
        self._tflite: tflite.Outcome | None = None
        if self.rules.policy is Policy.TFLITE:
            *others, target = self._candidates()
            self._tflite = tflite.apply(others, target, self.rules)
            self.changes = self._tflite.changes
            self.sections.append(tflite_section(self._tflite))
        elif len(references) > 1:
            raise InputError("give one base and one new input. Only --policy tflite takes more.")
        else:
            self.changes = verdicts.judge(self._metrics[0], self._metrics[1], self.rules)
        if new.accuracy:
            checks = [side.accuracy for side in references]
            self.sections.append(accuracy_section(checks, new.accuracy, self.rules.policy))
        self.operators, self.operator_types = rank_operators(self.base.analysis, new.analysis)
        self.samples = PairedSamples.of(self.base.analysis, new.analysis)
        self.functions = self.samples.ranking() if self.samples else Ranking()

    @property
    def verdict(self) -> Verdict:
        """One of "regressed", "improved", "unchanged" and "inconclusive"."""
        others = (each.verdict for each in self.sections if each.verdict)
        return Verdict.overall([self.speed_verdict, *others])

    @property
    def speed_verdict(self) -> Verdict:
        """That of the metrics alone, whatever another check has found."""
        found = self._tflite.verdict if self._tflite else verdicts.overall(self.changes)
        return Verdict.overall([found, Verdict.INCONCLUSIVE]) if self.unmeasured else found

    @property
    def unmeasured(self) -> str:
        """Why the gate cannot pass whatever the metrics say; empty if it can."""
        sides = [*self.references, self.new]
        if partial := [side.name for side in sides if side.analysis.profile.partial]:
            return f"Measurements may be missing from {partial[0]}, which is incomplete."
        # Two bare profiles have no metrics, and so no gate.
        if not self.changes and all(_is_profiled(side.analysis.profile) for side in sides):
            return ""
        if not verdicts.is_measured(self.changes):
            return "The two sides have no measurement in common that decides the verdict."
        return ""

    @property
    def speed_word(self) -> str:
        if not self._tflite:
            return self.speed_verdict
        return tflite.Result.FAIL if self.unmeasured else self._tflite.result

    @property
    def result(self) -> tflite.Result | None:
        """Under the tflite policy: "PASS", "PASS_WITH_WARNING" or "FAIL"."""
        if not self._tflite:
            return None
        if self.verdict is Verdict.REGRESSED or self.unmeasured:
            return tflite.Result.FAIL
        others = (each.result for each in self.sections if each.result)
        return tflite.Result.worst([self._tflite.result, *others])

    @property
    def failures(self) -> list[FailOn]:
        """What fails the gate."""
        if FailOn.NEVER in self.rules.fail_on:
            return []
        found: set[str] = {self.verdict, *(each.verdict or "" for each in self.sections)}
        if self._tflite:
            found |= {change.status for change in self.changes if change.gates}
            found |= {FailOn.WARNING} if self.result is tflite.Result.PASS_WITH_WARNING else set()
        else:
            found |= verdicts.findings(self.changes)
        found |= {FailOn.UNMEASURED} if self.unmeasured else set()
        watched = {*ALWAYS_FAILS, *self.rules.fail_on}
        return [each for each in FailOn if each in watched and each in found]

    @property
    def passed(self) -> bool:
        """Whether `profkit compare` exits with 0."""
        return not self.failures

    @cached_property
    def warnings(self) -> list[Notice]:
        """Each has a `code` and a `message`."""
        return list(dict.fromkeys(self._warnings()))

    def to_dict(self) -> dict[str, Any]:
        """What `profkit compare --format json` prints."""
        return comparison_data(self)

    def render(
        self, format: str = "text", *, rows: int = DEFAULT_ROWS, warnings: bool = True
    ) -> str:
        """As "html", "text", "markdown" or "json". The keywords are for text and Markdown."""
        match one_of(ReportFormat, format):
            case ReportFormat.JSON:
                return json.dumps(self.to_dict()) + "\n"
            case ReportFormat.HTML:
                from profkit.comparison.page import render

                return render(self)
            case chosen:
                markdown = chosen is ReportFormat.MARKDOWN
                return as_summary(self, markdown, rows, self.warnings if warnings else [])

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Without a format, the suffix decides, and HTML is the default."""
        text = self.render(format or ReportFormat.of(Path(path)))
        Path(path).write_bytes(text.encode(errors="replace"))

    def _candidates(self) -> list[tflite.Candidate]:
        sides = [*self.references, self.new]
        backends = self.rules.backends or [_backend(side.analysis) for side in sides]
        if len(backends) != len(sides):
            raise InputError(f"give --backend once for each of the {len(sides)} inputs, in order.")
        return list(map(tflite.Candidate, (side.name for side in sides), backends, self._metrics))

    def _warnings(self) -> Iterator[Notice]:
        new = self.new.analysis.profile
        for side, metrics in zip(self.references, self._metrics, strict=False):
            yield from cautions.unlike_runs(side.analysis.profile, new)
            if names := renamed_case(metrics, self._metrics[-1]):
                message = f"Each input has one case, so {names[0]} is compared with {names[1]}."
                yield Notice("renamed-case", message)
        for metrics in self._metrics if self._tflite else ():
            yield from tflite.approximations(metrics)
        yield from cautions.weak_evidence(self.changes)
        yield from (notice for section in self.sections for notice in section.warnings)
        if self.base.accuracy and not self.new.accuracy:
            message = "Only the base had its accuracy checked. Record with --reference to check."
            yield Notice("unchecked-accuracy", message)
        for pattern in self.rules.unused_patterns([change.key for change in self.changes]):
            message = f"{pattern!r} matches no case or metric, so its rule has no effect."
            yield Notice("unused-rule", message)
        yield from cautions.unlike_profiles(self.base.analysis, self.new.analysis)
        names_of = {s.name if len(self.references) > 1 else "base": s for s in self.references}
        profiles = {name: side.analysis.profile for name, side in names_of.items()}
        yield from cautions.own_warnings(profiles | {"new": new})


def _is_profiled(profile: Profile) -> bool:
    return bool(profile.time_range() or profile.events or profile.operator_totals)


def _backend(analysis: Analysis) -> str:
    """That of the run's setting, else the one in which the operators spend most time."""
    times: dict[str, int] = {}
    for operator in analysis.breakdown.operators:
        times[operator.label.backend] = times.get(operator.label.backend, 0) + operator.self_ns
    return analysis.profile.setting.get("backend") or max(times, key=times.__getitem__, default="")
