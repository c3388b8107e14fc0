"""Getting an app ready to be launched. Its launches are supervised like those of a program."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from shlex import join, quote

from profkit.capture.app.endings import NO_RESULT, read_ending
from profkit.capture.app.package import Package, libraries_in
from profkit.capture.app.plans import Plan, plan_app
from profkit.capture.device import Device
from profkit.capture.lock import note_undo
from profkit.capture.options import Profiler, RecordOptions
from profkit.capture.perfetto import OLDEST_SDK
from profkit.capture.setup import Setup, new_folder, prepare, removed_afterwards
from profkit.capture.staging import Staging, stage
from profkit.capture.supervisor import Job, Outcome
from profkit.profile.profile import Notice
from profkit.runs.folder import RESULTS, STDERR, Run
from profkit.runs.launches import LOGCAT
from profkit.runs.manifest import Ending
from profkit.runtimes.invocation import Instrumentation, Invocation
from profkit.runtimes.registry import instrument
from profkit.tools.progress import Progress

_SEARCHED_LOG_BYTES = 8 << 20
_LOGGED_METRICS = f"{RESULTS}/logged-metrics.jsonl"


@dataclass(kw_only=True)
class AppSetup(Setup):
    plan: Plan
    libraries: Sequence[str]  # The names of those in its APK, if that was given.

    @property
    def processes(self) -> list[str]:
        return [f"{re.escape(self.plan.package)}(:.*)?"]

    def job(self, profiled: bool = True) -> tuple[Job, Instrumentation]:
        job, extra = super().job(profiled)
        plan = self.plan
        settings = {
            "package": plan.package,
            "result": plan.result,
            "owner": _owner(plan),
            "until": plan.until,
            "drop_box": plan.drop_box if extra.keep else "",
        }
        script = [f"pk_{name}={quote(value)}" for name, value in settings.items()]
        script.append(f"start_activity() {{ {join(job.command)}; }}")
        if job.sampler:
            script.append(f"attach() {{ exec {join(job.sampler)} --app {plan.package}; }}")
        script.append((files(__package__) / "app.sh").read_text("utf-8"))
        return replace(job, overrides="\n".join(script)), extra

    def instrumentation(self, results: str) -> Instrumentation | None:
        """An app takes no flags and no environment, but it does read properties."""
        launch = Invocation([], lambda text: any(text in x for x in self.libraries), results)
        known = instrument(launch)
        if known and known.properties:
            return Instrumentation(known.note, properties=known.properties)
        return Instrumentation("", keep=self.plan.models)

    def ending(self, outcome: Outcome, run: Run, launch: str) -> Ending:
        log = run.text(Path(launch, LOGCAT), _SEARCHED_LOG_BYTES)
        pid = outcome.stages.get("started")
        waited = outcome.ending()
        if self.plan.read_log and not self.plan.result:
            lines = self.plan.read_log(log)
            (run.path / launch / _LOGGED_METRICS).write_text(lines, "utf-8")
            if not lines:
                waited.status = waited.status or NO_RESULT
        return read_ending(waited, pid, log, run.text(Path(launch, STDERR)))


@contextmanager
def set_up_app(
    device: Device,
    words: Sequence[str],
    options: RecordOptions,
    symbols: Sequence[Path],
    progress: Progress,
) -> Iterator[Setup]:
    """The device must be locked: the end of the lock stops the app and takes its files away."""
    app, folder = options.app, new_folder(device)
    assert app
    apk = Path(app.apk) if app.apk else None
    with tempfile.TemporaryDirectory() as scratch:
        plan = plan_app(app, words, f"{folder}/work", Path(scratch))
        setup = AppSetup(
            device,
            [app.package, *words],
            options,
            folder,
            _stage(plan, device, options.push),
            plan=plan,
            libraries=libraries_in(apk) if apk else [],
        )
        with removed_afterwards(setup):
            _install_and_prepare(setup, apk, symbols, progress)
            yield setup


def _stage(plan: Plan, device: Device, push: Sequence[Path]) -> Staging:
    """The files that the extras name are pushed like those in a program's arguments."""
    texts = [part for extra in plan.extras if extra.flag[3] == "s" for part in extra.parts]
    staging = stage(["am", *texts], device, plan.work, [*plan.push, *push], [], for_app=True)
    moved = dict(zip(texts, staging.command[1:], strict=True))
    extras = (e._replace(parts=[moved.get(part, part) for part in e.parts]) for e in plan.extras)
    staging.command = [word for extra in extras for word in extra.words]
    staging.files |= {f"placed/{name}": path for name, path in plan.placed.items()}
    return staging


def _install_and_prepare(
    setup: AppSetup, apk: Path | None, symbols: Sequence[Path], progress: Progress
) -> None:
    device, plan = setup.device, setup.plan
    package = Package(device, plan.package)
    installed = [package.install(apk, setup.folder, progress)] if apk else []
    if not apk:
        package.check_installed()
    setup.staging.command[:0] = ["am", "start", "-n", package.component(plan.activity)]
    if plan.read_log and not plan.placed and package.debugging_refusal:
        _do_without_access(setup, package)
    needs_files = bool(plan.placed or _owner(plan))
    package.check_access(files=needs_files, sampling=setup.options.profiler.samples)

    # A process that is already there would get the profiler, and perhaps not the extras.
    stop = f"am force-stop {plan.package}"
    written = {plan.result: _owner(plan), plan.drop_box: ""}
    removals = [f"{owner} rm -f {quote(path)}" for path, owner in written.items() if path]
    note_undo(device, "; ".join([stop, *removals]))
    device.run(stop, f"stop {plan.package}")

    prepare(setup, symbols, progress)
    sources = {name: f"{plan.work}/placed/{name}" for name in plan.placed}
    package.place(sources)
    final = {source: plan.private(name) for name, source in sources.items()}
    for file in setup.pushed:
        file.device = final.get(file.device, file.device)
    setup.pushed += installed


def _do_without_access(setup: AppSetup, package: Package) -> None:
    """For a preset whose project builds it neither debuggable nor profileable."""
    setup.plan.result, lost = "", "its own verdict"
    if setup.options.profiler is Profiler.AUTO and package.profiling_refusal():
        can_trace = setup.device.info.sdk >= OLDEST_SDK
        profiler = Profiler.PERFETTO if can_trace else Profiler.NONE
        setup.options, lost = replace(setup.options, profiler=profiler), f"samples or {lost}"
    message = (
        f"{package.name} is not debuggable, so its metrics come from its log, without {lost}. "
        'Add android:debuggable="true" to <application> in its manifest.'
    )
    setup.notices.append(Notice("not-debuggable", message))


def _owner(plan: Plan) -> str:
    """What goes before a command on the result file. A relative one is in the app's own folder."""
    return f"run-as {plan.package}" if plan.result[:1] not in ("", "/") else ""
