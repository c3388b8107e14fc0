"""A result's folder. Nothing measured is deleted until there is something to replace it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from profkit.errors import InputError
from profkit.runs.suite_files import ATTEMPT, CASES, DATA, OWN_FILES
from profkit.suite.result import Status, SuiteResult
from profkit.symbols.search import lies_in
from profkit.tools.files import remove


@dataclass(frozen=True)
class Replacement:
    """A new result for `output`. If that has measurements, it is made in a `draft` inside."""

    output: Path
    draft: Path
    at_stake: frozenset[str] = frozenset()  # The ids of those measurements.

    @staticmethod
    def of(output: Path, resume: bool = False) -> "Replacement":
        """To resume is to go on in place, or with a replacement that was cut short."""
        if (draft := output / ATTEMPT).is_symlink():
            draft.unlink()
        at_stake = _measured(output)
        if not at_stake or (resume and not _measured(draft)):
            return Replacement(output, output)
        return Replacement(output, draft, at_stake)

    def settle(self, result: SuiteResult) -> Path:
        """Returns where the new result now is. A case that failed is news; one not run is none."""
        unmeasured = {case.id for case in result.having(Status.DEVICE_ERROR, Status.MISSING)}
        is_whole = not (result.interrupted or unmeasured & self.at_stake)
        if self.draft == self.output or not (is_whole and result.having(Status.MEASURED)):
            return self.draft
        for name in (name for name in OWN_FILES if name != ATTEMPT):
            move(self.draft / name, self.output / name)
        remove(self.draft)
        return self.output


def _measured(folder: Path) -> frozenset[str]:
    try:
        cases = SuiteResult.open(folder).cases
    except InputError:  # The runs of a damaged result still open.
        return frozenset(run.name for run in (folder / CASES).glob("*"))
    return frozenset(case.id for case in cases if case.status is Status.MEASURED or case.earlier)


def check_folder(folder: Path, replace: bool, flags: str = "--force to replace it") -> None:
    """Even --force replaces only a result, so that a slip such as `-o .` deletes nothing."""
    if (folder / DATA).is_file() and b'"profkit":' in (folder / DATA).read_bytes():
        if not replace:
            raise InputError(f"{folder} already holds a suite's result. Add {flags}.")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a suite's result. Give -o a new folder.")


def check_inputs(folder: Path, files: Iterable[Path], results: Sequence[Path]) -> None:
    """Writing a result deletes what its own files hold. `results` are a baseline, or parts."""
    own = [folder / name for name in OWN_FILES if not (folder / name).is_symlink()]
    for path in dict.fromkeys([*files, *(result / DATA for result in results)]):
        if any(lies_in(path, each) for each in own):
            raise InputError(
                f"{path} is an input, and a part of the result in {folder}. Give -o another folder."
            )


def clear_folder(folder: Path, keep: Collection[str] = ()) -> None:
    """Deletes all that an earlier result left, but for the runs of the cases in `keep`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (name for name in OWN_FILES if name not in (DATA, CASES)):
        remove(folder / name)
    if (cases := folder / CASES).is_symlink() or cases.is_file():
        cases.unlink()
    for old in cases.glob("*"):
        if old.is_symlink() or old.name not in keep:
            remove(old)


def move(source: Path, target: Path) -> None:
    remove(target)
    if source.exists():
        source.rename(target)
