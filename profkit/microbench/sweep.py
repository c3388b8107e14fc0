"""Several runs that differ in shapes, backend or threads, and the page that charts them."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from profkit.capture.device import last_line
from profkit.errors import BenchmarkError, InputError
from profkit.microbench.bench import Bench, Point
from profkit.model.profile import LATENCY, PEAK_MEMORY
from profkit.output.document import document
from profkit.output.tables import Table
from profkit.output.units import quantity
from profkit.report.report import Report
from profkit.runs.folder import STDERR, Run, is_run
from profkit.workflow import raise_for_ending

DATA, PAGE = "sweep.json", "sweep.html"


@dataclass(frozen=True)
class Result:
    run: str  # A folder inside the sweep's.
    settings: dict[str, str | int]
    note: str = ""
    error: str = ""
    inferences: int = 0
    median_ns: float | None = None
    min_ns: float | None = None
    p95_ns: float | None = None
    gflops: float | None = None
    peak_memory: float | None = None
    slowest: str = ""  # The operator with the most self time.
    accuracy: str = ""  # "passed", "failed" or "measured", if it was checked.
    top1_accuracy: float | None = None


@dataclass
class Sweep:
    folder: Path
    title: str
    device: str
    axes: list[str]  # The settings that vary.
    planned: int
    results: list[Result] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    def save(self) -> None:
        data = {
            "format": 1,
            "title": self.title,
            "device": self.device,
            "complete": len(self.results) == self.planned,
            "axes": self.axes,
            "points": [asdict(result) for result in self.results],
        }
        (self.folder / DATA).write_text(json.dumps(data, indent=2) + "\n")
        page = document(self.title, "sweep/main.js", lambda: data, charts=True)
        (self.folder / PAGE).write_text(page, "utf-8")

    def table(self) -> Table:
        headings = [">Median", ">Fastest", ">p95", ">GFLOP/s", ">Inferences"]
        headings += ["Accuracy", ">Top-1", "Note"]
        rows = [
            [
                *(str(result.settings[axis]) for axis in self.axes),
                *(quantity(ns, "ns") for ns in (result.median_ns, result.min_ns, result.p95_ns)),
                quantity(result.gflops, "count"),
                f"{result.inferences:,}",
                result.accuracy,
                "" if result.top1_accuracy is None else f"{result.top1_accuracy:.1%}",
                result.error or result.note,
            ]
            for result in self.results
        ]
        return Table(self.title, [*map(str.capitalize, self.axes), *headings], rows)

    @property
    def is_accurate(self) -> bool:
        return all(result.accuracy != "failed" for result in self.results)

    def raise_for_failures(self) -> None:
        if failed := [result for result in self.results if result.error]:
            raise BenchmarkError(
                f"{len(failed)} of {self.planned} runs failed. The first one's output is in "
                f"{self.folder / failed[0].run / STDERR}."
            )


def check_folder(folder: Path | None, force: bool) -> None:
    if folder is None or not folder.exists():
        return
    if (folder / DATA).is_file():
        if not force:
            raise InputError(f"{folder} already holds a sweep. Add --force to replace it.")
    elif not folder.is_dir() or any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not a sweep. Give -o a new or empty folder.")


def run_sweep(bench: Bench, title: str, points: Sequence[Point]) -> Sweep:
    """Goes on past a model that fails. Whatever else stops it, the runs so far get their page."""
    check_folder(bench.options.output, bench.options.force)
    folder = bench.folder("sweep")
    folder.mkdir(parents=True, exist_ok=True)
    for old in filter(is_run, folder.glob("[0-9][0-9]*-*")):
        shutil.rmtree(old)
    for name in (DATA, PAGE):
        (folder / name).unlink(missing_ok=True)

    settings = list(map(_settings, points))
    axes = [name for name in settings[0] if len({each[name] for each in settings}) > 1]
    shared = [_described(name, value) for name, value in settings[0].items() if name not in axes]
    device = f"{bench.device.name} ({bench.device.serial})"
    title = " · ".join(filter(None, [title, *shared])) or "Models"
    sweep = Sweep(folder, title, device, axes, len(points))
    try:
        for number, (point, own) in enumerate(zip(points, settings, strict=True), 1):
            name = " ".join(_described(axis, own[axis]) for axis in axes)
            bench.progress.note(f"run {number} of {len(points)}: {name}")
            run = re.sub(r"[^\w.]+", "-", f"{number:02} {name}", flags=re.ASCII)[:80]
            sweep.results.append(_measure(bench, point, sweep, Result(run, own, point.note)))
    finally:
        if sweep.results:
            sweep.save()
    return sweep


def _settings(point: Point) -> dict[str, str | int]:
    return {**point.settings, **({"threads": point.threads} if point.threads else {})}


def _described(setting: str, value: str | int) -> str:
    return f"{value} thread{'s' * (value != 1)}" if setting == "threads" else str(value)


def _measure(bench: Bench, point: Point, sweep: Sweep, result: Result) -> Result:
    try:
        run, report = bench.record(point, sweep.folder / result.run)
    except BenchmarkError as error:  # In the launch that checks its accuracy.
        return replace(result, error=str(error))
    sweep.runs.append(run)
    try:
        raise_for_ending(run)
    except BenchmarkError:
        reason = last_line(run.text(STDERR))
        return replace(result, error=": ".join(filter(None, [run.manifest.ending.failure, reason])))
    if accuracy := report.accuracy:
        result = replace(result, accuracy=accuracy.word, top1_accuracy=accuracy.top1)
    return _with_figures(result, report, point.flops)


def _with_figures(result: Result, report: Report, flops: int) -> Result:
    data = report.to_dict()
    metrics = {metric["name"]: metric["values"] for metric in data["metrics"]}
    if not (latencies := metrics.get(LATENCY)):
        return replace(result, error="the runner marked no inference")
    fastest, median, p95 = np.percentile(latencies, [0, 50, 95]).tolist()
    return replace(
        result,
        inferences=len(latencies),
        median_ns=median,
        min_ns=fastest,
        p95_ns=p95,
        gflops=flops / median if flops and median else None,
        peak_memory=max(metrics.get(PEAK_MEMORY, []), default=None),
        slowest=next((operator["name"] for operator in data["operators"]), ""),
    )
