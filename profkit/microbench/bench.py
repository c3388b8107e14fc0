"""Recording models with the runner on one device."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from profkit.capture.connect import connect
from profkit.capture.options import RecordOptions
from profkit.loading import LoadOptions
from profkit.microbench.build import Target, build_runner
from profkit.microbench.checking import Check, record_checked
from profkit.microbench.options import RunnerOptions
from profkit.progress import Progress
from profkit.report.report import Report
from profkit.runs.folder import Run, new_folder


@dataclass(frozen=True)
class Point:
    """One model to record, alone or in a sweep."""

    model: Path
    threads: int | None = None
    settings: dict[str, str] = field(default_factory=dict)  # What may set it apart in a sweep.
    flops: int = 0  # Per inference; 0 is unknown.
    note: str = ""
    check: Check | None = None


class Bench:
    """A device together with a runner for it. Making one connects and, if need be, builds."""

    def __init__(
        self, runner: RunnerOptions, options: RecordOptions, view: LoadOptions, progress: Progress
    ) -> None:
        self._runner, self._view, self.progress = runner, view, progress
        progress.step("Finding a runner for the device")
        self.device = connect(options.device).info
        self.options = replace(options, device=self.device.serial)
        target = Target(self.device.abis[0], self.device.libc == "bionic")
        self._program = runner.prebuilt or build_runner(
            target, progress, runner.checkout, runner.cmake_arguments
        )

    def folder(self, name: str) -> Path:
        """The user's choice, or a new folder in traces/ that is not named after the runner."""
        return self.options.output or new_folder(name)

    def command(self, point: Point) -> list[str]:
        return self._runner.command(self._program, point.model, point.threads)

    def record(self, point: Point, output: Path | None = None) -> tuple[Run, Report]:
        """As with `record_run`, a run that ended badly is returned too."""
        options = replace(self.options, output=output or self.folder(point.model.stem))
        subjects = [(self.command(point), options.output)]
        try:
            [(run, loaded)] = record_checked(
                subjects, point.check, options, self._view, self.progress
            )
        except BaseException:
            if options.output and not self.options.output:
                with suppress(OSError):
                    options.output.rmdir()  # Only if nothing was recorded.
            raise
        return run, Report(loaded)
