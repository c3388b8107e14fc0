"""Holding each measured case against the same case in an earlier result."""

from dataclasses import dataclass
from pathlib import Path

from profkit.comparison.result import Comparison, Side
from profkit.comparison.rules import FailOn
from profkit.comparison.summary import headline, worst_first
from profkit.errors import InputError
from profkit.loading import LoadOptions, load_inputs
from profkit.progress import Progress
from profkit.runs.remote import fetch
from profkit.runs.remote.address import without_secrets
from profkit.suite.result import CASES, COMPARISONS, Judgement, Outcome, Result, Status


@dataclass(frozen=True)
class Baseline:
    source: str
    folder: Path
    measured: frozenset[str]

    @staticmethod
    def open(source: str, output: Path | None, progress: Progress) -> "Baseline":
        folder = fetch(source, progress=progress)
        if output and folder.resolve() == output.resolve():
            raise InputError(f"{output} is the baseline too. Give -o another folder.")
        cases = Result.open(folder).having(Status.MEASURED)
        return Baseline(without_secrets(source), folder, frozenset(case.id for case in cases))

    def judge(self, result: Result, folder: Path, view: LoadOptions, progress: Progress) -> None:
        """Gives each measured case its judgement, and a page that compares the two runs."""
        for case in result.having(Status.MEASURED):
            if case.id not in self.measured:
                fail_on = set(case.gate.fail_on)
                failures = [] if FailOn.NEVER in fail_on else list(fail_on & {FailOn.ADDED})
                case.judgement = Judgement(explanation="Not in the baseline.", failures=failures)
                continue
            progress.step(f"Comparing {case.id}")
            try:
                case.judgement = self._compare(case, folder, view)
            except InputError as error:
                # A gate that cannot look must not pass.
                case.judgement = Judgement(explanation=str(error), failures=[FailOn.ERRORED])
        result.baseline = self.source  # Last, so that a gate that was cut short claims nothing.

    def _compare(self, case: Outcome, folder: Path, view: LoadOptions) -> Judgement:
        base, new = (
            Side.of(name, load_inputs([root / CASES / case.id], view, Progress()))
            for name, root in ((f"baseline of {case.id}", self.folder), (case.id, folder))
        )
        comparison = Comparison([base], new, case.gate.rules())
        (folder / COMPARISONS).mkdir(exist_ok=True)
        comparison.save(folder / COMPARISONS / f"{case.id}.html")
        worst = worst_first(comparison.changes)
        return Judgement(
            verdict=comparison.speed_verdict,
            change=worst[0].fraction(worst[0].delta) if worst else None,
            explanation=" ".join(headline(comparison)[1]),
            failures=comparison.failures,
        )
