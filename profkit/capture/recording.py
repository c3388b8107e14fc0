"""Recording: from commands to saved runs, one launch at a time."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from shlex import join
from typing import TypeVar

from profkit import runtimes
from profkit.capture.app.setup import set_up_app
from profkit.capture.awake import keep_awake, wake
from profkit.capture.conditions import read_conditions, was_suspended, was_throttled
from profkit.capture.connect import connect
from profkit.capture.cooling import Cooler
from profkit.capture.device import explain
from profkit.capture.leftovers import OnRescue, claim_for, collect_after_fault, collect_leftovers
from profkit.capture.lock import Lock, exclusive
from profkit.capture.options import Profiler, RecordOptions
from profkit.capture.perfetto import perfetto_complaint
from profkit.capture.setup import Setup, set_up
from profkit.capture.supervisor import STOPPING, Outcome, supervise
from profkit.capture.transfer import pull_launch
from profkit.capture.tuning import properties_set, tune
from profkit.errors import DeviceError, InputError
from profkit.model.conditions import Conditions
from profkit.progress import Progress
from profkit.runs.folder import (
    PERFETTO_LOG,
    RESULTS,
    SAMPLER_LOG,
    SAMPLES,
    Run,
    check_output,
)
from profkit.runs.manifest import Ending, LaunchRecord, Manifest

Subject = tuple[Sequence[str], Path | None]
"""A command, and the folder for its run."""

_ATTEMPTS = 3  # At a launch that the device does not sleep through.
_T = TypeVar("_T")


def capture(
    subjects: Sequence[Subject],
    options: RecordOptions,
    symbols: Sequence[Path],
    progress: Progress,
    on_rescue: OnRescue,
) -> list[Run]:
    """Record the commands in turns on one device, stopping at the first launch that ends badly.

    What goes wrong once a benchmark is launched is noted in its manifest, not raised.
    """
    for _, output in subjects:
        check_output(output, options.force)
    progress.step("Connecting")
    device = connect(options.device)
    with exclusive(device, options.lock_timeout, progress) as lock, ExitStack() as stack:
        for earlier in collect_leftovers(device, progress):
            on_rescue(earlier)
        keep_awake(device, bool(options.app))
        set_up_subject = set_up_app if options.app else set_up
        setups = [
            stack.enter_context(set_up_subject(device, command, options, symbols, progress))
            for command, _ in subjects
        ]
        tuning = tune(device, options, progress)
        runs = [
            Run.create(output, options.force, _manifest(setup, tuning))
            for setup, (_, output) in zip(setups, subjects, strict=True)
        ]
        cooler = Cooler(device, options, progress)
        for side in _turns(len(runs), options):
            if not _launch_safely(setups[side], runs[side], lock, cooler, progress):
                break
    if not device.is_local and any(setup.holds_captures for setup in setups):
        collect_after_fault(device, progress)
        return [Run.open(run.path) for run in runs]
    return runs


def _launch_count(options: RecordOptions) -> int:
    return max(options.launches + (options.profiler is not Profiler.NONE), 1)


def _turns(sides: int, options: RecordOptions) -> Iterator[int]:
    """A B, B A, A B: neither side always runs on the warmer device."""
    for round_ in range(_launch_count(options)):
        yield from range(sides)[:: -1 if round_ % 2 else 1]


def _launch_safely(setup: Setup, run: Run, lock: Lock, cooler: Cooler, progress: Progress) -> bool:
    """Returns whether to go on. The run is saved whatever happens."""
    manifest = run.manifest
    manifest.complete = False
    try:
        if not any(_launch(setup, run, lock, cooler, progress) for _ in range(_ATTEMPTS)):
            raise DeviceError(
                f"{setup.device.serial} was suspended during {_ATTEMPTS} launches in a row, so "
                "their times would be wrong. Connect it to power, or unlock it."
            )
        manifest.complete = not manifest.device_error
    except DeviceError as error:
        manifest.device_error = manifest.device_error or str(error)
    except OSError as error:
        kept = (
            ""
            if setup.device.is_local
            else " The phone still has them, and its next recording from this host fetches them."
        )
        raise InputError(
            f"cannot save the captures in {run.path}: {error.strerror or error}. Make room there, "
            f"or give -o another disk.{kept}",
            run.path,
        ) from error
    except KeyboardInterrupt:
        if manifest.ending.interrupted:
            raise
        manifest.ending = manifest.ending.model_copy(update={"interrupted": True})
        manifest.complete = bool(manifest.launches) and not setup.holds_captures
    finally:
        with suppress(OSError) if setup.holds_captures else nullcontext():
            run.save()
    return not (manifest.device_error or manifest.ending.failure or manifest.ending.interrupted)


def _launch(setup: Setup, run: Run, lock: Lock, cooler: Cooler, progress: Progress) -> bool:
    """Returns False, and keeps nothing, if the device was suspended meanwhile.

    The profiled launch comes first: it warms the file cache, and catches a crash in the act.
    """
    device, options, manifest = setup.device, setup.options, run.manifest
    number = len(manifest.launches)
    only_timed = options.launches > 0 and (number > 0 or options.profiler is Profiler.NONE)
    job, extra = setup.job(profiled=not only_timed)
    if number == 0:
        manifest.device_command = list(job.command)
        _prepare_for(extra, run, progress)
    if only_timed:
        place = f"{number + 1} of {_launch_count(options)}"
        job = replace(job, title=f"Timing {run.path.name}, launch {place}")

    before = _ready(setup, manifest, cooler)
    lock.check()
    run.save()
    folder = run.next_launch_folder()
    with properties_set(device, extra.properties):
        setup.holds_captures = True
        outcome = supervise(device, lock, replace(job, claim=claim_for(run, folder)), progress)
    manifest.ending = outcome.ending()
    manifest.pid = manifest.pid or outcome.stages.get("started")
    run.save()
    if outcome.fault:
        raise outcome.fault

    def despite_interrupt(step: Callable[[], _T]) -> _T:
        try:
            return step()
        except KeyboardInterrupt:
            if outcome.interrupted:
                raise
            outcome.interrupted = True
            manifest.ending = outcome.ending()
            progress.step(STOPPING)
            return step()

    after = despite_interrupt(lambda: read_conditions(device))
    # A crash is a crash whatever the clocks did, but the sleep may have caused a timeout.
    stands = outcome.interrupted or (manifest.ending.failure and not outcome.timed_out)
    if was_suspended(before, after) and not stands:
        progress.note(f"{device.serial} was suspended during a launch, which does not count")
        device.run(join(["rm", "-rf", job.folder]), "discard a launch")
        setup.holds_captures = False
        manifest.ending, manifest.pid = Ending(), manifest.pid if number else None
        return False
    shown = Progress() if only_timed and number else progress
    had_room = despite_interrupt(lambda: pull_launch(device, job.folder, run, folder, shown))
    peak_kib = outcome.stages.get("peak")
    manifest.ending = setup.ending(outcome, run, folder)
    launch = LaunchRecord(
        folder=folder,
        profiled=bool(job.sampler or job.tracing or extra.note),
        ending=manifest.ending,
        before=before,
        after=after,
        throttled=was_throttled(before, after),
        disturbance=outcome.disturbance(),
        peak_resident_bytes=peak_kib and peak_kib << 10,
    )
    manifest.launches.append(launch)
    run.save()
    setup.holds_captures = False
    if not had_room:
        reason = explain("No space left on device", device)
        manifest.device_error = f"the captures on {device.serial} may be cut short: {reason}"
    if not only_timed:
        manifest.device_error = manifest.device_error or _profiler_failure(setup, run, outcome)
        if setup.sampler and not outcome.stages.get("sampler"):
            setup.sampler.finish(run, progress)
    return True


def _ready(setup: Setup, manifest: Manifest, cooler: Cooler) -> Conditions:
    """Cools the device, and wakes it if its screen has gone off since the last launch."""
    for_app = bool(setup.options.app)

    def is_dark(now: Conditions) -> bool:
        return now.screen_on is False or bool(for_app and now.screen_locked)

    if is_dark(now := cooler.wait(manifest)):
        wake(setup.device, for_app)
        now = read_conditions(setup.device)
    if is_dark(now):
        manifest.warn(
            "screen-off",
            "The screen was off, or locked over the app, when a launch started, so the phone may "
            "have run slowly. Unlock it.",
        )
    return now


def _prepare_for(extra: runtimes.Instrumentation, run: Run, progress: Progress) -> None:
    if extra.note:
        progress.note(extra.note)
    for model in filter(Path.is_file, map(Path, extra.keep)):
        try:
            runtimes.keep_companion(model, run.path / RESULTS)
        except InputError as error:
            run.manifest.warn("damaged-file", str(error))


def _profiler_failure(setup: Setup, run: Run, outcome: Outcome) -> str:
    # An app that failed may never have had a process to sample.
    if (sampler := setup.sampler) and not (outcome.interrupted or run.manifest.ending.cause):
        status = outcome.stages.get("sampler")
        if status or not (run.path / SAMPLES).exists():
            reason = sampler.complaint(run.text(SAMPLER_LOG)) or f"exit status {status}"
            return (
                f"{sampler.name} failed: {reason}. Its log is {run.path / SAMPLER_LOG}. Check the "
                "device's free space, or lower --frequency."
            )
    if "untraced" in outcome.stages:
        return (
            f"perfetto failed: {perfetto_complaint(run.text(PERFETTO_LOG))}. Its log "
            f"is {run.path / PERFETTO_LOG}. `--profiler simpleperf` records without it."
        )
    return ""


def _manifest(setup: Setup, tuning: dict[str, str]) -> Manifest:
    commit, committed = git_commit()
    manifest = Manifest(
        launch_mode="app" if setup.options.app else "shell",
        command=list(setup.command),
        env=dict(setup.options.env),
        device=setup.device.info,
        work_folder=setup.work or "",
        pushed=setup.pushed,
        sampling=setup.sampling,
        traced=setup.tracing is not None,
        timeout=setup.options.timeout,
        cores=setup.cores,
        tuning=tuning,
        git_commit=commit,
        committed=committed,
        labels={name: str(value) for name, value in setup.options.labels.items()},
    )
    for notice in setup.notices:
        manifest.warn(*notice)
    return manifest


def git_commit() -> tuple[str, datetime | None]:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-list", "--timestamp", "--max-count=1", "HEAD", "--"]
        time, name = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()
        return name, datetime.fromtimestamp(int(time), UTC)
    return "", None
