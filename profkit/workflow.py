"""Recording from end to end: capture a run, then add its symbols and its page."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from profkit.analysis.filters import Filters
from profkit.capture.options import RecordOptions
from profkit.capture.recording import Subject, capture
from profkit.dashboard.summary import save_summary
from profkit.errors import BenchmarkError, DeviceError, InputError
from profkit.loading import Loaded, LoadOptions, load_inputs
from profkit.model.secrets import Secrets
from profkit.progress import Progress
from profkit.report.report import Report
from profkit.runs import remote
from profkit.runs.folder import REPORT, STDERR, Run
from profkit.runs.manifest import Cause, PushedFile
from profkit.runs.privacy.cleaning import clean_run
from profkit.runs.privacy.sharing import cleaned_files
from profkit.runs.reading import stable_path
from profkit.runs.remote.storage import file_hash
from profkit.runs.resolved import save_listings, save_symbols
from profkit.symbols.search import check_symbol_path

_MISSING_LIBRARY = re.compile(r'library "(\S+)" not found|(\S+): cannot open shared object')
_APP_ADVICE = {
    Cause.NOT_STARTED: ". Check --activity, and that the manifest exports it",
    Cause.CRASH: "",
    Cause.LOW_MEMORY: (
        ". A shell program of the same size is seldom killed. Close other apps, or use a smaller "
        "model"
    ),
    Cause.NO_RESULT: ". Check the extras, and that --result or --until says what the app ends with",
}


def record_run(
    command: Sequence[str], options: RecordOptions, viewing: LoadOptions, progress: Progress
) -> tuple[Run, Report]:
    """A run that ended badly is saved and returned too; see `raise_for_ending`."""
    ((run, loaded),) = record_runs([(command, options.output)], options, viewing, progress)
    return run, Report(loaded)


def record_runs(
    subjects: Sequence[Subject], options: RecordOptions, viewing: LoadOptions, progress: Progress
) -> list[tuple[Run, Loaded]]:
    """Several commands, launched in turns."""
    libraries = viewing.elf_paths()
    for path in libraries:
        check_symbol_path(path)
    if options.publish is not None:
        remote.check_destination(options.publish)
    subjects = [(remote.fetch_arguments(words, progress), output) for words, output in subjects]
    if options.simpleperf and remote.is_url(options.simpleperf):
        options = replace(options, simpleperf=str(remote.fetch(options.simpleperf, None, progress)))
    runs = capture(subjects, options, libraries, progress, finish_rescued)
    for run, (words, _) in zip(runs, subjects, strict=True):
        clean_run(run, Secrets.of(words, options.env))
    recorded = [(run, _symbolize(run, viewing, progress, pushed_originals(run))) for run in runs]
    publish_runs(recorded, options.publish, progress)
    return recorded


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
        _save_views(copy, loaded)

    with tempfile.TemporaryDirectory() as scratch:
        return remote.publish(
            path, base_url, progress, lambda x: cleaned_files(x, Path(scratch), rewrite, progress)
        )


def finish_run(
    run: Run, viewing: LoadOptions, progress: Progress, originals: Mapping[str, Path] | None = None
) -> Loaded:
    """Clean and symbolize a run, and save in it what it needs to open anywhere."""
    clean_run(run)
    return _symbolize(run, viewing, progress, originals)


def _symbolize(
    run: Run, viewing: LoadOptions, progress: Progress, originals: Mapping[str, Path] | None
) -> Loaded:
    loaded = load_inputs([run.path], replace(viewing, filters=Filters()), progress, originals)
    progress.step("Writing the report")
    save_symbols(run, loaded.resolutions)
    save_listings(run, loaded.listings)
    _save_views(run, loaded)
    return loaded


def _save_views(run: Run, loaded: Loaded) -> None:
    save_summary(run, loaded.analysis)
    run.write(REPORT, Report(loaded).render("html").encode(errors="replace"))


def finish_rescued(run: Run) -> None:
    """Its own options are not known, so it gets no source. No trouble with it stops a recording."""
    with suppress(InputError, OSError):
        there = (file for file in run.manifest.pushed if Path(file.host).is_file())
        unchanged = [file for file in there if file_hash(Path(file.host)) == file.sha256]
        finish_run(run, LoadOptions(source=False), Progress(), pushed_originals(run, unchanged))


def pushed_originals(run: Run, files: Sequence[PushedFile] | None = None) -> dict[str, Path]:
    """What was pushed, for a run known to be the user's own. `files` may choose among it."""
    chosen = run.manifest.pushed if files is None else files
    return {stable_path(run.manifest, file.device): Path(file.host) for file in chosen}


def raise_for_ending(run: Run) -> None:
    manifest = run.manifest
    if manifest.ending.interrupted:
        raise KeyboardInterrupt
    kept = f"What was captured is in {run.path}."
    if manifest.device_error:
        raise DeviceError(f"{manifest.device_error} {kept}", run.path)
    if failure := manifest.ending.failure:
        subject = "app" if manifest.launch_mode == "app" else "benchmark"
        log = "".join(f"\n  {line}" for line in manifest.ending.evidence)
        raise BenchmarkError(f"the {subject} {failure}{_advice(run)}. {kept}{log}", run.path)


def raise_for_upload(runs: Iterable[Run]) -> None:
    for run in runs:
        if run.upload_error:
            raise InputError(run.upload_error, run.path)


def _advice(run: Run) -> str:
    manifest = run.manifest
    if cause := manifest.ending.cause:
        if cause is Cause.NO_RESULT and manifest.ending.timed_out:
            return f" after {manifest.timeout:g} s{_APP_ADVICE[cause]}, or raise --timeout"
        return _APP_ADVICE[cause]
    if manifest.ending.timed_out:
        return f" after {manifest.timeout:g} s. Raise --timeout, or run fewer iterations"
    if missing := _MISSING_LIBRARY.search(run.last_output(STDERR)):
        return f". It needs {missing[1] or missing[2]}; add that file with --push"
    if manifest.ending.status == 127 and manifest.device.libc == "bionic":
        return ". If the program is there, it may not be built for Android; use the NDK"
    return ""
