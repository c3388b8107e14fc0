"""Running a suite: build every case, then measure them, saving the result after each."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from profkit.capture.options import LOCAL
from profkit.capture.recording import git_commit
from profkit.errors import ProfkitError
from profkit.loading import LoadOptions
from profkit.progress import Progress
from profkit.runs.folder import is_run
from profkit.suite.building import Builder, Built
from profkit.suite.cases import Case, Part
from profkit.suite.measuring import measure
from profkit.suite.phones import Phone, find_phones
from profkit.suite.result import CASES, DATA, Outcome, Result, Status, clear_folder
from profkit.suite.scheduling import run_on_phones


@dataclass(frozen=True)
class SuiteOptions:
    part: Part
    view: LoadOptions
    serials: Sequence[str] = ()  # Empty for every attached phone.
    resume: bool = False
    compile_only: bool = False


class SuiteRun:
    """`result` is worth reporting however `run` ends."""

    def __init__(
        self, cases: Sequence[Case], folder: Path, options: SuiteOptions, progress: Progress
    ) -> None:
        self._folder, self._options, self._progress = folder, options, progress
        self._cases = options.part.of(cases)
        own = set(self._cases)
        self._outcomes = {case.id: _planned(case, case in own) for case in cases}
        self._result = Result(name=cases[0].suite.name, git_commit=git_commit()[0], cases=[])

        self._earlier: dict[str, Outcome] = {}
        if options.resume and (folder / DATA).is_file():
            self._take_over(Result.open(folder))

    def _take_over(self, earlier: Result) -> None:
        """Keeps the measurements, and whatever became of the cases that are not chosen now."""
        own = {case.id for case in self._cases}
        for old in earlier.cases:
            old.judgement = None
            if old.id not in own:
                self._earlier[old.id] = old
            elif old.status is Status.MEASURED and is_run(self._folder / CASES / old.id):
                old.gate = self._outcomes[old.id].gate
                self._earlier[old.id] = old
        self._outcomes |= self._earlier

    @property
    def result(self) -> Result:
        self._result.cases = list(self._outcomes.values())
        return self._result

    def run(self) -> None:
        clear_folder(self._folder, keep=frozenset(self._earlier))
        self.result.save(self._folder)
        to_measure = [case for case in self._cases if not self._only_compiles(case)]
        phones = self._find_phones(to_measure) if to_measure else []
        # All compiling comes first, so that it cannot disturb a measurement on this machine.
        built = self._build([case for case in self._cases if self._is_due(case, phones)])
        self.result.save(self._folder)
        self._measure(built, phones)

    def _only_compiles(self, case: Case) -> bool:
        return self._options.compile_only or case.run.compile_only

    def _is_due(self, case: Case, phones: Sequence[Phone]) -> bool:
        """An earlier measurement is due for the check that it still holds."""
        on_hand = any(phone.is_a(case.device) for phone in phones)
        return on_hand or self._only_compiles(case) or case.id in self._earlier

    def _find_phones(self, cases: Sequence[Case]) -> list[Phone]:
        self._progress.step("Looking for devices")
        phones, troubles = find_phones(self._options.serials)
        unused = [phone for phone in phones if not any(phone.is_a(c.device) for c in cases)]
        for note in [*troubles, *(f"No case is for {phone}." for phone in unused)]:
            self._note(note)
        if any(phone.info.serial == LOCAL for phone in unused):
            self._note("This machine runs the cases of a `devices` table with `local = true`.")
        # A developer has few of a suite's phones. But a job for one of them must not pass without.
        required = self._options.part.targets or troubles or len(unused) == len(phones)
        for case in cases:
            if not self._is_due(case, phones):
                outcome = self._outcomes[case.id]
                outcome.status = Status.DEVICE_ERROR if required else Status.SKIPPED
                lack = "needs `-d local`" if case.device.local else "is not attached"
                outcome.message = f"{case.device_name} {lack}."
        return phones

    def _build(self, cases: Sequence[Case]) -> dict[Case, Built]:
        """Returns those that are still to be measured."""
        builder, ready = Builder(self._progress), {}
        for case in cases:
            outcome = _planned(case, True)
            try:
                built = builder.build(case)
            except (ProfkitError, OSError) as error:
                outcome.status, outcome.message = Status.FAILED, str(error)
                self._progress.note(f"{case.id} failed: {outcome.message}")
            else:
                outcome.fingerprint, outcome.size = built.fingerprint, built.size
                if (
                    earlier := self._earlier.get(case.id)
                ) and earlier.fingerprint == built.fingerprint:
                    continue
                if self._only_compiles(case):
                    outcome.status, outcome.message = Status.COMPILED, ""
                else:
                    ready[case] = built
            self._outcomes[case.id] = outcome
            shutil.rmtree(self._folder / CASES / case.id, ignore_errors=True)
        return ready

    def _measure(self, built: dict[Case, Built], phones: Sequence[Phone]) -> None:
        planned, view = dict(self._outcomes), self._options.view

        def attempt(case: Case, phone: Phone, progress: Progress) -> Outcome:
            folder = self._folder / CASES / case.id
            return measure(planned[case.id], built[case], phone, folder, view, progress)

        def report(outcome: Outcome, lost: Phone | None) -> None:
            self._outcomes[outcome.id] = outcome
            if lost:
                self._note(f"{lost.info.serial} was lost during {outcome.id}.")
            elif outcome.message:
                self._progress.note(f"{outcome.id}: {outcome.message}")
            self.result.save(self._folder)

        run_on_phones(list(built), phones, attempt, report, self._progress)
        for outcome in (self._outcomes[case.id] for case in built):
            if outcome.status is Status.MISSING:
                outcome.status, outcome.message = (
                    Status.DEVICE_ERROR,
                    "No phone of its kind is left.",
                )

    def _note(self, message: str) -> None:
        self._result.notes.append(message)
        self._progress.note(message)


def _planned(case: Case, own: bool) -> Outcome:
    gate = case.suite.gate
    thresholds = gate.thresholds + [each for x in case.layers.values() for each in x.thresholds]
    return Outcome(
        id=case.id,
        labels=case.labels,
        gate=gate.model_copy(update={"thresholds": thresholds}),
        status=Status.MISSING if own else Status.ELSEWHERE,
        message="The suite was stopped before it." if own else "",
    )
