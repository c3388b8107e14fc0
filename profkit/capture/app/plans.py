"""How to start an app and to know that it is done: as the user says, or by a preset."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from profkit.capture.app import delegate_log
from profkit.capture.app.extras import Extra, parse_extras
from profkit.capture.options import App
from profkit.errors import InputError

_DELEGATE_PERFORMANCE = "org.tensorflow.lite.benchmark.delegateperformance"
# Settings are flatbuffers' JSON, which may have comments and bare keys.
_DELEGATE_PATH = re.compile(r'^((?:(?!//).)*?\bdelegate_path"?\s*:\s*")([^"]+)', re.MULTILINE)


@dataclass
class Plan:
    package: str
    activity: str  # Empty for the launcher's.
    work: str  # The folder on the device for pushed files, which an app may read.
    extras: list[Extra] = field(default_factory=list)
    result: str = ""
    until: str = ""
    push: list[Path] = field(default_factory=list)
    placed: dict[str, Path] = field(default_factory=dict)  # By path in the app's own folder.
    # A file of the shell's into which the app may write its own profile, and the model for that.
    drop_box: str = ""
    models: list[str] = field(default_factory=list)
    # Makes metric lines of the log, which then stand in for a result that is out of reach.
    read_log: Callable[[str], str] | None = None

    def place(self, path: Path) -> str:
        """Returns the file's full path on the device. Namesakes are numbered."""
        if not path.is_file():
            raise InputError(f"cannot place {path} in the app: it is not a file.")
        path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name.
        names = (f"files/{f'{n}-' * (n > 1)}{path.name}" for n in count(1))
        name = next(name for name in names if self.placed.setdefault(name, path) == path)
        return self.private(name)

    def private(self, name: str) -> str:
        return f"/data/data/{self.package}/{name}"


class _Preset(NamedTuple):
    package: str
    activity: str
    # Given the files that the user named, and a host folder that lasts as long as the recording.
    complete: Callable[[Plan, Sequence[Path], Path], None]


def plan_app(app: App, words: Sequence[str], work: str, scratch: Path) -> Plan:
    extras, files = parse_extras(words)
    plan = Plan(app.package, app.activity, work)
    if preset := _preset_for(app):
        plan.package, plan.activity = preset.package, app.activity or preset.activity
        for missing in (name for name in files if not Path(name).is_file()):
            raise InputError(f"cannot run {app.package} on {missing}: it is not a file.")
        preset.complete(plan, list(map(Path, files)), scratch)
    elif not re.fullmatch(r"\w+(\.\w+)+", app.package, re.ASCII):
        raise InputError(
            f"{app.package!r} is neither a package, such as com.example.app, nor a preset: "
            f"{', '.join(PRESETS)}."
        )
    elif files:
        raise InputError(f"an app takes extras, not words. Try `--es NAME {files[0]}`.")

    placed = {Path(path): plan.place(Path(path)) for path in app.place}
    plan.extras += [e._replace(parts=[placed.get(Path(p), p) for p in e.parts]) for e in extras]
    plan.result, plan.until = app.result or plan.result, app.until or plan.until
    return plan


def _preset_for(app: App) -> _Preset | None:
    """By its name, or by its package unless the user says what to wait for."""
    if app.package in PRESETS or app.result or app.until:
        return PRESETS.get(app.package)
    own = (preset for preset in PRESETS.values() if preset.package == app.package)
    return next((p for p in own if app.activity in ("", p.activity, p.package + p.activity)), None)


def _minibench(plan: Plan, files: Sequence[Path], scratch: Path) -> None:
    models = [file for file in files if file.suffix == ".pte"]
    tokenizers = [file for file in files if file not in models]
    if len(models) != 1 or len(tokenizers) > 1:
        raise InputError("minibench takes one .pte file and, for an LLM, its tokenizer.")
    plan.push, plan.models = [*models, *tokenizers], [str(models[0])]
    plan.extras = [Extra("--es", "model_dir", [plan.work])]
    plan.extras += [Extra("--es", "tokenizer_path", [str(file)]) for file in tokenizers]
    plan.result = "files/benchmark_results.json"
    plan.drop_box = "/data/local/tmp/result.etdump"


def _delegate_performance(kind: str, plan: Plan, files: Sequence[Path], scratch: Path) -> None:
    libraries = [file for file in files if file.suffix == ".so"]
    settings = [file for file in files if file not in libraries]
    if not settings or any(file.suffix == ".tflite" for file in settings):
        raise InputError(
            f"tflite-{kind} takes delegate settings files: the one to test, then any references. "
            "Its models are built into the app."
        )
    paths = [_settled(file, libraries, plan, scratch / str(n)) for n, file in enumerate(settings)]
    for library in libraries:  # Those that no settings file names are its dependencies.
        plan.place(library)
    plan.extras = [Extra("--esa", "--tflite_settings_files", list(map(str, paths)))]
    plan.result = f"files/delegate_performance_result/{kind}/report.json"
    plan.read_log = delegate_log.metric_lines if kind == "latency" else None
    # Having given up, the app only logs that, and its process stays.
    plan.until = (
        "benchmark result for |Failed to (load the TFLiteSettings|initialize the|open asset)"
    )


def _settled(settings: Path, libraries: Sequence[Path], plan: Plan, folder: Path) -> Path:
    """A copy that points at its library inside the app, which may load code from nowhere else."""

    def moved(found: re.Match[str]) -> str:
        written = Path(found[2])
        namesakes = [library for library in libraries if library.name == written.name]
        known = [settings.parent / written, *namesakes, written]
        library = next((path for path in known if os.path.isfile(path)), None)  # noqa: PTH113
        if library is None and "/" in found[2] and not found[2].startswith("/"):
            raise InputError(f"{settings} names the delegate {found[2]}, which is not a file here.")
        return found[1] + plan.place(library) if library else found[0]

    folder.mkdir()
    text = settings.read_bytes().decode("utf-8-sig", "replace")
    (folder / settings.name).write_bytes(_DELEGATE_PATH.sub(moved, text).encode())
    return folder / settings.name


PRESETS = {
    "minibench": _Preset("org.pytorch.minibench", ".BenchmarkActivity", _minibench),
    "tflite-latency": _Preset(
        _DELEGATE_PERFORMANCE,
        ".BenchmarkLatencyActivity",
        partial(_delegate_performance, "latency"),
    ),
    "tflite-accuracy": _Preset(
        _DELEGATE_PERFORMANCE,
        ".BenchmarkAccuracyActivity",
        partial(_delegate_performance, "accuracy"),
    ),
}
