"""Uploading runs, and anything else."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from profkit.errors import InputError
from profkit.measure.finishing import save_views
from profkit.runs import remote
from profkit.runs.folder import Run
from profkit.runs.loading import Loaded, load_inputs
from profkit.runs.options import LoadOptions
from profkit.runs.privacy.sharing import cleaned_files
from profkit.tools.progress import Progress


def publish_runs(
    recorded: Sequence[tuple[Run, Loaded]], base_url: str | None, progress: Progress
) -> None:
    """A failure waits for `raise_for_upload`, so that it cannot hide how the runs ended."""
    if not base_url or any(run.manifest.ending.interrupted for run, _ in recorded):
        return
    for run, loaded in recorded:
        try:
            loaded.url = publish(run.path, base_url, progress)
            progress.note(f"published {loaded.url}")
        except (InputError, OSError) as error:
            kept = f"The run is saved in {run.path}; `profkit publish` can upload it later."
            run.upload_error = f"{error} {kept}"


def publish(path: Path, base_url: str, progress: Progress) -> str:
    """Upload a file or a folder. Of a run that was never cleaned, a clean copy goes."""

    def rewrite(copy: Run) -> None:
        loaded = load_inputs([copy.path], LoadOptions(source=False), Progress())
        loaded.listings = loaded.saved_listings  # It shows the source that it did, and no more.
        save_views(copy, loaded)

    with tempfile.TemporaryDirectory() as scratch:
        return remote.publish(
            path, base_url, progress, lambda x: cleaned_files(x, Path(scratch), rewrite, progress)
        )


def raise_for_upload(runs: Iterable[Run]) -> None:
    for run in runs:
        if run.upload_error:
            raise InputError(run.upload_error, run.path)
