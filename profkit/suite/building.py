"""Getting a case ready on the host: fetching its files, and compiling once for each content."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from profkit.accuracy.dataset import Dataset
from profkit.accuracy.tolerances import Tolerances
from profkit.cache import cached
from profkit.capture.options import RecordOptions
from profkit.errors import InputError
from profkit.microbench.checking import Check
from profkit.microbench.references import open_reference, split_name
from profkit.microbench.tools import run_tool
from profkit.progress import Progress
from profkit.runs.remote import fetch
from profkit.runs.remote.storage import file_hash
from profkit.suite.cases import Case
from profkit.suite.commands import Commands, commands_of, located


@dataclass(frozen=True)
class Built:
    command: list[str]
    options: RecordOptions
    fingerprint: str  # Changes with anything that would make it another measurement.
    size: int  # Of the model as the benchmark loads it.
    check: Check | None


class Builder:
    """For one run of a suite, during which no file is expected to change."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._digest, self._version, self._fetch = (
            cache(file_hash),
            cache(_version),
            cache(self._get),
        )
        self._reference, self._dataset = cache(open_reference), cache(Dataset.open)
        self._failures: dict[str, InputError] = {}

    def build(self, case: Case) -> Built:
        commands = commands_of(case, fetch=self._fetch)
        model = self._compile(case, commands) if commands.compile else Path(commands.model)
        commands = commands_of(case, str(model), self._fetch)
        options = commands.options
        check, check_files = self._check(case)
        files = [model, *options.push, *check_files]
        if app := options.app:
            files += map(Path, filter(None, [app.apk, *app.place]))
        contents = self._contents(commands.benchmark, files)
        checked = [case.model.reference, check.tolerances] if check else []
        settings = (commands.benchmark, options, contents, *checked)
        fingerprint = hashlib.sha256(repr(settings).encode())
        size = sum(path.stat().st_size for path in _files([model]))
        options = replace(options, labels={**options.labels, "model_bytes": str(size)})
        return Built(commands.benchmark, options, fingerprint.hexdigest(), size, check)

    def _check(self, case: Case) -> tuple[Check | None, list[Path]]:
        """The check of its accuracy, and the files that this rests on."""
        model, files = case.model, []

        def local(source: str) -> Path:
            files.append(Path(self._fetch(located(source, case.folder), None)))
            return files[-1]

        if not (model.reference or model.dataset):
            return None, []
        file, name = split_name(model.reference or "")
        words = (word for layer in case.layers.values() for word in layer.tolerances)
        check = Check(
            self._reference(local(file), name) if file else None,
            self._dataset(local(model.dataset)) if model.dataset else None,
            Tolerances.parse(words),
        )
        # A variant's tolerance reaches every model, also those that have only labels.
        if not check.reference:
            check = replace(check, tolerances=Tolerances(limits=check.tolerances.label_limits))
        elif model.precision != "fp32":  # The default, which says nothing.
            check = replace(check, tolerances=check.tolerances.assuming(model.precision))
        check.validate(has_reference=bool(check.reference))
        return check, files

    def _get(self, source: str, sha256: str | None) -> str:
        return str(fetch(source, sha256, self._progress))

    def _compile(self, case: Case, commands: Commands) -> Path:
        name, (compiler, *arguments) = case.runner.output, commands.compile
        if not (program := shutil.which(compiler)):
            raise InputError(
                f"the compiler {compiler} is not found. Install it, or add it to PATH."
            )
        inputs = [Path(program), Path(commands.model), *commands.depends]
        version = self._version(tuple(commands.version))
        key = repr((commands.compile, self._contents(arguments, inputs), version))

        def compile_in(folder: Path) -> None:
            self._progress.step(f"Compiling {case.id}")
            command = commands_of(case, str(folder / name), self._fetch).compile
            run_tool([program, *command[1:]], f"{compiler} failed:")
            if not (folder / name).exists():
                raise InputError(f"{compiler} wrote nothing. Give it {{output}} to write to.")

        if key not in self._failures:
            try:
                return cached("compiled", key, compile_in) / name
            except InputError as error:
                self._failures[key] = error
        raise self._failures[key]

    def _contents(self, words: Sequence[str], others: Sequence[Path]) -> dict[str, str]:
        """The hashes of `others`, and of each file that a word or a flag's value names."""
        for path in (path for path in others if not path.exists()):
            raise InputError(f"{path} does not exist.")
        pieces = [*words, *(word.partition("=")[2] for word in words)]
        pieces += [piece for word in words for piece in re.split("[=,@]", word)]
        named = map(Path, filter(os.path.isfile, pieces))  # Unlike Path's, it never raises.
        return {str(path): self._digest(path) for path in _files([*named, *others])}


def _files(paths: Iterable[Path]) -> list[Path]:
    below = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in paths)
    return [path for each in below for path in each if path.is_file()]


def _version(command: tuple[str, ...]) -> bytes:
    """A compiler on PATH is often a small script, whose own hash says nothing of its version."""
    if not command:
        return b""
    found = [shutil.which(command[0]) or command[0], *command[1:]]  # Windows would miss a .cmd.
    return subprocess.run(found, stdin=subprocess.DEVNULL, capture_output=True).stdout
