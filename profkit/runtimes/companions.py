"""Model files that go with a capture: a .pte knows shapes, and a .vmfb holds its kernels' names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from profkit.errors import InputError
from profkit.model.profile import Profile
from profkit.readers.format import HEAD_BYTES
from profkit.runtimes.registry import RUNTIMES
from profkit.runtimes.runtime import ModelFormat


def is_companion(head: bytes) -> bool:
    """Whether a file that starts with these bytes, 4 KiB or more of them, is a model."""
    return _format_of(head) is not None


def keep_companion(model: Path, results: Path) -> None:
    """Save what `complete` needs of a model, not its weights, in a run's results folder.

    Does nothing with a file that is no known model. Raises InputError for a damaged one.
    """
    with _blaming(model):
        if found := _format_of(_head(model)):
            results.mkdir(parents=True, exist_ok=True)
            found.strip(model, results / f"{model.name}.no-weights")


def complete(profile: Profile, companions: Sequence[Path]) -> None:
    """Add shapes and kernel names from models to a merged profile that is not yet symbolized.

    `companions` may hold other files too, such as all of a run's results.
    """
    for path in companions:
        try:
            with _blaming(path):
                if found := _format_of(_head(path)):
                    found.complete(profile, path, companions)
        except InputError as error:
            profile.warn("damaged-file", str(error))


def _format_of(head: bytes) -> ModelFormat | None:
    return next((r.model for r in RUNTIMES if r.model and r.model.matches(head)), None)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


@contextmanager
def _blaming(model: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, IndexError, OverflowError) as error:
        raise InputError(f"cannot use the model {model.name} ({error}). Copy it again.") from error
