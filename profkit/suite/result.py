"""A suite's result folder, and `suite.json`: what became of each case."""

import json
import shutil
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from statistics import geometric_mean, median

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from profkit import __version__
from profkit.accuracy.result import Accuracy
from profkit.comparison.rules import FailOn
from profkit.errors import BenchmarkError, DeviceError, InputError
from profkit.model.profile import LATENCY
from profkit.model.verdict import Verdict
from profkit.runs.manifest import DeviceInfo
from profkit.suite.names import CASE_ID
from profkit.suite.reading import first_mistake
from profkit.suite.schema import Gate

FORMAT_VERSION = 1

DATA, PAGE, SUMMARY, JUNIT, RECORDS = (
    "suite.json",
    "index.html",
    "summary.md",
    "junit.xml",
    "benchmarks-v3.json",
)
CASES, COMPARISONS = "cases", "comparisons"

_MAX_BYTES = 256 << 20


class Status(StrEnum):
    """From the one that says least about a case to the one that says most."""

    ELSEWHERE = "elsewhere"  # Another part has it.
    SKIPPED = "skipped"  # No device of its kind was attached.
    MISSING = "missing"  # It should have run: the suite was cut short, or a part never came.
    DEVICE_ERROR = "device-error"
    COMPILED = "compiled"  # And not meant to run.
    FAILED = "failed"
    MEASURED = "measured"


class Figure(BaseModel):
    """A metric, with a value for each timed launch, or each repetition if there was one launch."""

    case: str  # The benchmark's own name for what it measured.
    name: str
    unit: str
    values: list[FiniteFloat] = Field(min_length=1)

    @property
    def median(self) -> float:
        return median(self.values)


class Judgement(BaseModel):
    verdict: Verdict | None = None  # On speed. None if the baseline has nothing to compare.
    change: FiniteFloat | None = None  # Of the worst metric that gates, as a fraction.
    explanation: str = ""
    failures: list[FailOn] = []  # What fails the gate.


class Outcome(BaseModel):
    id: str = Field(pattern=CASE_ID)  # It names a folder, and results may come from strangers.
    labels: dict[str, str] = {}
    gate: Gate = Gate()
    status: Status = Status.MISSING
    message: str = ""
    fingerprint: str = ""
    size: int | None = None
    seconds: float = 0
    device: DeviceInfo | None = None
    figures: list[Figure] = []
    warnings: list[str] = []  # The codes of those in its report.
    accuracy: Accuracy | None = None
    judgement: Judgement | None = None

    @property
    def latency(self) -> float | None:
        """In ns. The geometric mean, if the benchmark times several things."""
        medians = [each.median for each in self.figures if each.name == LATENCY]
        return geometric_mean(medians) if medians and min(medians) > 0 else None

    @property
    def fails_gate(self) -> bool:
        wrong = self._unjudged_problems and FailOn.NEVER not in self.gate.fail_on
        return bool(wrong or (self.judgement and self.judgement.failures))

    @property
    def explanation(self) -> str:
        """Of its judgement, and of any failure of accuracy."""
        judged = [self.judgement.explanation] if self.judgement else []
        return " ".join([*judged, *self._unjudged_problems])

    @property
    def _unjudged_problems(self) -> list[str]:
        """Accuracy gates without a baseline too. With one, the comparison has weighed it."""
        if not self.accuracy or self.accuracy.passed or (self.judgement and self.judgement.verdict):
            return []
        from profkit.accuracy.summary import sentences  # It brings all that writes pages.

        return ["Accuracy: failed.", *sentences(self.accuracy)]


class Result(BaseModel):
    format: int = FORMAT_VERSION
    profkit: str = __version__
    name: str
    recorded: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    git_commit: str = ""
    baseline: str = ""
    notes: list[str] = []
    cases: list[Outcome]

    @staticmethod
    def open(folder: Path) -> "Result":
        if not (path := folder / DATA).is_file():
            raise InputError(f"{folder} is not a suite's result: it has no {DATA}.")
        try:
            with path.open("rb") as file:
                fields = json.loads(file.read(_MAX_BYTES))
            if (version := fields["format"]) > FORMAT_VERSION:
                raise InputError(
                    f"{folder} is a result of format {version}, and this profkit reads up to "
                    f"{FORMAT_VERSION}. Upgrade profkit."
                )
            return Result.model_validate(fields)
        except ValidationError as error:
            reason = first_mistake(error)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            reason = f"{type(error).__name__}: {error}."
        raise InputError(f"{path} is damaged: {reason} The runs in {CASES}/ still open one by one.")

    def save(self, folder: Path) -> None:
        """In one step, so that a suite that is killed can always resume."""
        text = json.dumps(self.model_dump(), indent=1, default=datetime.isoformat)
        partial = folder / f".{DATA}.partial"
        partial.unlink(missing_ok=True)
        partial.write_text(f"{text}\n")
        partial.replace(folder / DATA)

    def having(self, *statuses: Status) -> list[Outcome]:
        return [case for case in self.cases if case.status in statuses]

    def raise_for_errors(self, folder: Path) -> None:
        see = f"See {folder / PAGE}; `suite run --resume` tries again."
        if failed := self.having(Status.FAILED):
            raise BenchmarkError(f"{_some(failed)} failed. {see}")
        if unmeasured := self.having(Status.DEVICE_ERROR, Status.MISSING):
            raise DeviceError(f"{_some(unmeasured)} did not run. {see}")


def _some(cases: list[Outcome]) -> str:
    return cases[0].id + (f" and {len(cases) - 1} more" if len(cases) > 1 else "")


def check_folder(folder: Path, replace: bool, flags: str = "--force to replace it") -> None:
    """Even --force replaces only a result, so that a slip such as `-o .` deletes nothing."""
    if (folder / DATA).is_file():
        if not replace:
            raise InputError(f"{folder} already holds a suite's result. Add {flags}.")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a suite's result. Give -o a new folder.")


def clear_folder(folder: Path, keep: frozenset[str] = frozenset()) -> None:
    """Deletes all that an earlier result left, but for the runs of the cases in `keep`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (PAGE, SUMMARY, JUNIT, RECORDS, CASES, COMPARISONS):
        if (path := folder / name).is_symlink() or path.is_file():
            path.unlink()
    for old in [folder / COMPARISONS, *(folder / CASES).glob("*")]:
        if old.is_symlink():
            old.unlink()
        elif old.name not in keep:
            shutil.rmtree(old, ignore_errors=True)
