"""The Python API. The command line is a thin layer over the same functions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from profkit.accuracy.comparing import compare_outputs as compare_outputs
from profkit.accuracy.result import Accuracy as Accuracy
from profkit.analysis.filters import Filters
from profkit.capture.options import (
    DEFAULT_CLOCK_PERCENT,
    DEFAULT_COOL_TIMEOUT,
    DEFAULT_EVENT,
    DEFAULT_FREQUENCY,
    DEFAULT_LOCK_TIMEOUT,
    DEFAULT_TIMEOUT,
    App,
    CallGraph,
    Profiler,
    RecordOptions,
)
from profkit.comparison.result import Comparison, Side
from profkit.comparison.rules import Rules
from profkit.errors import InputError, one_of
from profkit.loading import LoadOptions, load_inputs
from profkit.progress import Progress
from profkit.report.report import Report
from profkit.runs import remote

StrPath = str | os.PathLike[str]


def load(
    *inputs: StrPath,
    symbols: Iterable[StrPath] = (),
    store: StrPath | None = None,
    filters: Filters | None = None,
    art_frames: bool = False,
    source: bool = True,
    source_map: Mapping[str, str] | None = None,
) -> Report:
    """Read run folders and capture files into one report, as `profkit report` does."""
    options = LoadOptions(
        _paths(symbols), _path(store), filters or Filters(), art_frames, source, source_map or {}
    )
    return Report(load_inputs(_paths(inputs), options, Progress()))


def record(
    command: Sequence[StrPath] = (),
    *,
    app: App | None = None,
    device: str | None = None,
    output: StrPath | None = None,
    force: bool = False,
    symbols: Iterable[StrPath] = (),
    store: StrPath | None = None,
    push: Iterable[StrPath] = (),
    env: Mapping[str, str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    profiler: str = "auto",
    events: Sequence[str] = (DEFAULT_EVENT,),
    frequency: int = DEFAULT_FREQUENCY,
    call_graph: str = "dwarf",
    perfetto_config: StrPath | None = None,
    simpleperf: StrPath | None = None,
    runtime_profiling: bool = True,
    labels: Mapping[str, str] | None = None,
    publish: str | None = None,
    cores: str | None = None,
    launches: int = 0,
    cool_below: float | None = None,
    cool_timeout: float = DEFAULT_COOL_TIMEOUT,
    fixed_performance: bool = False,
    lock_clocks: bool = False,
    clock_percent: int = DEFAULT_CLOCK_PERCENT,
    lock_timeout: float = DEFAULT_LOCK_TIMEOUT,
    source: bool = True,
    source_map: Mapping[str, str] | None = None,
) -> Report:
    """Record a command and save the run, as `profkit record` does.

    With `app`, the command's words are the activity's extras, or a preset's files:
    `record(["model.pte", "--ei", "num_iter", "100"], app=App("minibench"))`.

    If the benchmark or the device fails after the launch, the error's `run` is what was saved.
    """
    from profkit.workflow import raise_for_ending, raise_for_upload, record_run

    if isinstance(command, str):
        raise InputError(f"give the command as a list of words, such as {command.split()!r}.")
    if app:
        app = replace(app, apk=app.apk and _paths(app.apk)[0], place=_paths(app.place))
    options = RecordOptions(
        app=app,
        device=device,
        output=_path(output),
        force=force,
        push=_paths(push),
        env=env or {},
        timeout=timeout,
        profiler=one_of(Profiler, profiler),
        events=[events] if isinstance(events, str) else events,
        frequency=frequency,
        call_graph=one_of(CallGraph, call_graph),
        perfetto_config=None
        if perfetto_config is None
        else remote.fetch(os.fspath(perfetto_config)),
        simpleperf=None if simpleperf is None else os.fspath(simpleperf),
        runtime_profiling=runtime_profiling,
        labels=labels or {},
        publish=publish,
        cores=cores,
        launches=launches,
        cool_below=cool_below,
        cool_timeout=cool_timeout,
        fixed_performance=fixed_performance,
        lock_clocks=lock_clocks,
        clock_percent=clock_percent,
        lock_timeout=lock_timeout,
    )
    viewing = LoadOptions(_paths(symbols), _path(store), source=source, source_map=source_map or {})
    run, report = record_run([os.fspath(word) for word in command], options, viewing, Progress())
    raise_for_ending(run)
    raise_for_upload([run])
    return report


def compare(
    base: StrPath | Report | Sequence[StrPath | Report],
    new: StrPath | Report,
    *,
    threshold: float | str | Iterable[str] = (),
    gate: Iterable[str] = (),
    higher_is_better: Iterable[str] = (),
    exact: Iterable[str] = (),
    fail_on: Iterable[str] = (),
    policy: str = "profkit",
    backends: Iterable[str] = (),
    symbols: Iterable[StrPath] = (),
) -> Comparison:
    """Compare two reports or inputs, as `profkit compare` does. The options are its own words.

    Under the tflite policy `base` may be a list of references.
    """
    limits = str(threshold) if isinstance(threshold, int | float) else threshold
    rules = Rules.parse(limits, gate, higher_is_better, exact, fail_on, policy, backends)
    symbols = _paths(symbols)

    def side(source: StrPath | Report, name: str) -> Side:
        if isinstance(source, Report):
            return Side.of(str(source.path or name), source._loaded)
        return Side.of(os.fspath(source), load(source, symbols=symbols)._loaded)

    if isinstance(base, str | os.PathLike | Report):
        return Comparison([side(base, "base")], side(new, "new"), rules)
    references = [side(each, f"reference {n}") for n, each in enumerate(base, 1)]
    return Comparison(references, side(new, "new"), rules)


def publish(path: StrPath, url: str) -> str:
    """Upload a file or folder under its content hash, as `profkit publish` does; gives its URL."""
    from profkit import workflow

    return workflow.publish(Path(path), url, Progress())


def _paths(paths: Iterable[StrPath] | StrPath) -> list[Path]:
    """Of what is only read, and so may be at a URL."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [remote.fetch(os.fspath(path)) for path in listed]


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
