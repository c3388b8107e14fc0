"""Recording models on one device, each with its runtime's runner."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from profkit.capture.connect import connect
from profkit.capture.options import RecordOptions
from profkit.capture.session import Subject
from profkit.measure.checking import Check
from profkit.measure.recording import Recorded, record_runs
from profkit.runs.folder import new_folder
from profkit.runs.manifest import DeviceInfo
from profkit.runs.options import LoadOptions
from profkit.runtimes.models import runner_of
from profkit.runtimes.runner import Runner, RunnerOptions, Target
from profkit.tools.progress import Progress


@dataclass(frozen=True)
class Point:
    """One model to record, alone or in a sweep."""

    model: Path
    threads: int | None = None
    settings: dict[str, str] = field(default_factory=dict)  # What may set it apart in a sweep.
    flops: int = 0  # Per inference; 0 is unknown.
    note: str = ""
    check: Check | None = None


@dataclass
class Bench:
    """Everything that was asked for but what to run. It connects and builds on first need."""

    running: RunnerOptions
    options: RecordOptions
    view: LoadOptions
    progress: Progress
    _programs: dict[Runner, Path] = field(default_factory=dict)

    @cached_property
    def device(self) -> DeviceInfo:
        device = connect(self.options.device).info
        self.options = replace(self.options, device=device.serial)
        return device

    def program(self, runner: Runner) -> Path:
        if runner not in self._programs:
            self.progress.step("Finding a runner for the device")
            target = Target(self.device.abis[0], self.device.libc == "bionic")
            found = self.running.runner or runner.obtain(target, self.running, self.progress)
            self._programs[runner] = found.absolute()
        return self._programs[runner]

    def command(self, model: Path, threads: int | None = None) -> list[str]:
        runner = runner_of(model)
        return [str(self.program(runner)), *runner.arguments(model, self.running, threads)]

    @contextmanager
    def folder(self, name: str) -> Iterator[Path]:
        """The user's choice, or else a new folder in traces/, which goes if it stays empty."""
        folder = self.options.output or new_folder(name)
        try:
            yield folder
        finally:
            if not self.options.output:
                with suppress(OSError):
                    folder.rmdir()

    def record(self, subjects: Sequence[Subject], check: Check | None) -> list[Recorded]:
        return record_runs(subjects, self.options, self.view, self.progress, check)

    def record_point(self, point: Point, output: Path) -> Recorded:
        return self.record([(self.command(point.model, point.threads), output)], point.check)[0]
