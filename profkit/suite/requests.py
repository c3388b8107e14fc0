"""What the command line may change in a suite, and what little of it a stranger may.

A model can be a program in disguise: an IREE module holds machine code, MLIR and ONNX can embed
it or name host files, and some delegates ship it inside a .pte or .tflite. A flag can name a
plug-in or a file. So under `trusted_only` nothing is taken but a model that is shown to be data.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from profkit.errors import InputError
from profkit.runs.remote import fetch
from profkit.runtimes.models import runtime_by_suffix, runtime_of
from profkit.suite.cases import Case, all_cases, choose
from profkit.suite.commands import commands_of, located
from profkit.suite.names import dotted, unknown
from profkit.suite.reading import read_suite
from profkit.suite.schema import Layer, Requests, Suite
from profkit.tools.cache import cached
from profkit.tools.files import file_hash
from profkit.tools.progress import Progress

# Leaves out `..`, escapes, queries, wildcards and fsspec's `::` chains.
_PLAIN_PATH = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)


@dataclass(frozen=True)
class Request:
    presets: Sequence[str] = ()
    cases: Sequence[str] = ()  # Patterns of ids.
    models: Mapping[str, str] = field(default_factory=dict)  # New sources, by the model replaced.
    binary: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)  # Of `vars`.
    trusted_only: bool = False

    def __post_init__(self) -> None:
        if self.trusted_only and (self.binary or self.values):
            raise InputError(
                "--binary and --set can run code, so --trusted-only refuses them. Ask someone with "
                "write access, or propose a change to the suite file."
            )

    def chosen(self, cases: Sequence[Case]) -> list[Case]:
        cases = [case for case in cases if not self.models or case.model_name in self.models]
        return choose(cases, self.presets, self.cases)

    def arguments(self) -> list[str]:
        """The options that make this request again, on another machine."""
        return [
            *(f"--preset={name}" for name in self.presets),
            *(f"--case={pattern}" for pattern in self.cases),
            *(f"--model={name}={source}" for name, source in self.models.items()),
            *([f"--binary={self.binary}"] if self.binary else []),
            *(f"--set={name}={value}" for name, value in self.values.items()),
            *(["--trusted-only"] if self.trusted_only else []),
        ]


def requested_cases(path: Path, request: Request, progress: Progress) -> list[Case]:
    return request.chosen(declared_cases(path, request, progress))


def declared_cases(path: Path, request: Request, progress: Progress) -> list[Case]:
    """Every case of the file is checked, so that a preset hides no mistake."""
    suite = _with_models(read_suite(path), request, progress)
    binary = request.binary and re.sub(r"\{\w+\}", r"{\g<0>}", located(request.binary, Path()))
    overrides = Layer(binary=binary, vars=dict(request.values))
    cases = list(all_cases(suite, path.absolute().parent, overrides))
    try:
        for case in cases:
            commands_of(case)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    declared = {name for case in cases for x in [*case.layers.values()][:-1] for name in x.vars}
    for name in request.values.keys() - declared:
        raise InputError(f"--set: {unknown('variable', name, sorted(declared))}")
    if request.binary and not any("{binary}" in "".join(c.runner.command) for c in cases):
        raise InputError(f"--binary has no use: no command in {path} holds {{binary}}.")
    return cases


def _with_models(suite: Suite, request: Request, progress: Progress) -> Suite:
    models = dict(suite.models)
    for name, source in request.models.items():
        if name not in models:
            raise InputError(f"--model: {unknown('model', name, models)}")
        if request.trusted_only:
            runner = models[name].runner or next(iter(suite.runners))
            if not (allowed := suite.runners[runner].requests):
                raise InputError(
                    f"{name} cannot be replaced under --trusted-only: its models might carry code, "
                    f"since {dotted('runners', runner)} declares no `requests`."
                )
            source = str(_admit(source, allowed, progress))
        changes = {"source": located(source, Path()), "sha256": None}
        models[name] = models[name].model_copy(update=changes)
    return suite.model_copy(update={"models": models})


def _admit(url: str, allowed: Requests, progress: Progress) -> Path:
    """A checked copy under a name of our own, so that none of the request reaches a command."""
    if not any(url.startswith(x) and _PLAIN_PATH.fullmatch(url[len(x) :]) for x in allowed.urls):
        raise InputError(
            f"--trusted-only takes a model only by a plain URL below {' or '.join(allowed.urls)}, "
            f"and {url!r} is not one."
        )
    model, name = fetch(url, progress=progress), f"model.{allowed.format}"

    def copy(folder: Path) -> None:
        shutil.copyfile(model, folder / name)

    if not model.is_file():
        raise InputError(f"{url} is a folder. --trusted-only takes one model file.")
    admitted = cached("requests", (file_hash(model), name), copy) / name
    try:
        foreign = _foreign_code(admitted)
    except ValueError as error:
        raise InputError(f"{url} is not a .{allowed.format} file: {error}.") from None
    if foreign:
        raise InputError(
            f"{url} uses {', '.join(sorted(foreign))}, which may run code from the model, so "
            "--trusted-only refuses it. Ask someone with write access to run it."
        )
    return admitted


def _foreign_code(model: Path) -> set[str]:
    runtime = runtime_of(model)
    if not (runtime and runtime.model.foreign_code and runtime is runtime_by_suffix(model.name)):
        raise ValueError("it does not start as one")
    return runtime.model.foreign_code(model)
