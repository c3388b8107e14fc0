from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

if TYPE_CHECKING:
    from profkit.runs.folder import Run


def publish(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A program, a model, a run or any folder.")
    ],
    url: Annotated[
        str, Argument(metavar="URL", help="s3://BUCKET/PREFIX, another fsspec URL, or a folder.")
    ],
) -> None:
    """Upload a file or folder under its content hash, and print its URL.

    That URL works wherever a path does. A folder's hidden files and private keys are left out.

    \b
    Example:
      profkit publish mv2.pte s3://team/profkit
    """
    from profkit.cli.console import show, shown_progress
    from profkit.measure import publishing

    with shown_progress(log=False) as progress:
        published = publishing.publish(path, url, progress)
    show(f"{published}\n")


@contextmanager
def upload_failure_last(runs: Sequence["Run"]) -> Iterator[None]:
    """A failed `--publish` is always reported, but sets the exit code only if nothing else does."""
    from profkit.cli.console import say
    from profkit.measure.publishing import raise_for_upload

    try:
        yield
    except BaseException:
        for run in runs:
            if run.upload_error:
                say("error", run.upload_error)
        raise
    raise_for_upload(runs)
