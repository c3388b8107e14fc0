"""One recording, from a command to a saved run."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from profkit import runtimes
from profkit.capture.connect import connect
from profkit.capture.device import last_line
from profkit.capture.options import RecordOptions
from profkit.capture.setup import Setup, properties_set, set_up
from profkit.capture.supervisor import Outcome, supervise
from profkit.capture.transfer import pull_folder
from profkit.errors import DeviceError, InputError
from profkit.progress import Progress
from profkit.runs.folder import PERFETTO_LOG, RESULTS, SAMPLER_LOG, SAMPLES, Run, check_output
from profkit.runs.manifest import Manifest


def capture(
    command: Sequence[str], options: RecordOptions, symbols: Sequence[Path], progress: Progress
) -> Run:
    """What goes wrong once the benchmark is launched is noted in the manifest, not raised."""
    check_output(options.output, options.force)
    progress.step("Connecting")
    with set_up(connect(options.device), command, options, symbols, progress) as setup:
        run = Run.create(options.output, options.force, _manifest(setup))
        try:
            launch(setup, run, progress)
            run.manifest.complete = not run.manifest.device_error
        except DeviceError as error:
            run.manifest.device_error = run.manifest.device_error or str(error)
        finally:
            run.save()
    return run


def launch(setup: Setup, run: Run, progress: Progress) -> None:
    """Run the benchmark under the profilers, and pull what they leave into the run."""
    device, manifest = setup.device, run.manifest
    job, extra = setup.job()
    manifest.device_command = list(job.command)
    if extra.note:
        progress.note(extra.note)
    for model in filter(Path.is_file, map(Path, extra.keep)):
        try:
            runtimes.keep_companion(model, run.path / RESULTS)
        except InputError as error:
            manifest.warn("damaged-file", str(error))

    with properties_set(device, extra.properties):
        outcome = supervise(device, job, progress)
    manifest.ending = outcome.ending()
    manifest.pid = outcome.stages.get("started")
    if outcome.lost:
        manifest.device_error = str(outcome.lost)
    if outcome.finished:
        pull_folder(device, job.out, run.path, progress)
        manifest.device_error = manifest.device_error or _profiler_failure(setup, run, outcome)
        if setup.sampler:
            setup.sampler.finish(run, progress)


def _profiler_failure(setup: Setup, run: Run, outcome: Outcome) -> str:
    if (sampler := setup.sampler) and not outcome.interrupted:
        status = outcome.stages.get("sampler")
        if status or not (run.path / SAMPLES).exists():
            reason = sampler.complaint(run.text(SAMPLER_LOG)) or f"exit status {status}"
            return (
                f"{sampler.name} failed: {reason}. Its log is {run.path / SAMPLER_LOG}. Check the "
                "device's free space, or lower --frequency."
            )
    if "untraced" in outcome.stages:
        return (
            f"perfetto failed: {last_line(run.text(PERFETTO_LOG)) or 'it gave no reason'}. Its log "
            f"is {run.path / PERFETTO_LOG}. `--profiler simpleperf` records without it."
        )
    return ""


def _manifest(setup: Setup) -> Manifest:
    manifest = Manifest(
        command=list(setup.command),
        env=dict(setup.options.env),
        device=setup.device.info,
        work_folder=setup.work or "",
        pushed=setup.pushed,
        sampling=setup.sampling,
        traced=setup.tracing is not None,
        timeout=setup.options.timeout,
        git_commit=_git_commit(),
    )
    for notice in setup.notices:
        manifest.warn(*notice)
    return manifest


def _git_commit() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return ""
