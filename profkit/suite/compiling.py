"""A case's compile step.

No command says all that its compiler reads: headers and what shadows them, libraries, the
environment, the compiler's own parts. So it runs each time, unless the suite vouches for it.
"""

import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

from profkit.errors import InputError
from profkit.suite.cases import Case
from profkit.suite.commands import Commands, commands_of
from profkit.suite.contents import existing, hashes, loaded_libraries, named_files
from profkit.tools.cache import cached, kept
from profkit.tools.commands import run_tool
from profkit.tools.progress import Progress

_KIND = "compiled"


class Compiler:
    """For one run of a suite, in which cases with the same command share its outcome."""

    def __init__(self, fetch: Callable[[str, str | None], str], progress: Progress) -> None:
        self._fetch, self._progress, self._version = fetch, progress, cache(_version)
        self._outcomes: dict[tuple[str, ...], Path | InputError] = {}

    def model_of(self, case: Case) -> Path:
        """As the benchmark loads it."""
        commands = commands_of(case, fetch=self._fetch)
        if not commands.compile:
            return Path(commands.model)
        if (key := (case.runner.output, commands.model, *commands.compile)) not in self._outcomes:
            try:
                self._outcomes[key] = self._compile(case, commands)
            except InputError as error:
                self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], InputError):
            raise outcome
        return outcome

    def _compile(self, case: Case, commands: Commands) -> Path:
        name, (compiler, *arguments) = case.runner.output, commands.compile
        if not (program := shutil.which(compiler)):
            raise InputError(
                f"the compiler {compiler} is not found. Install it, or add it to PATH."
            )
        inputs = existing([Path(program), Path(commands.model), *commands.depends])

        def compile_in(folder: Path) -> None:
            self._progress.step(f"Compiling {case.id}")
            command = commands_of(case, str(folder / name), self._fetch).compile
            run_tool([program, *command[1:]], f"{compiler} failed:")
            if not (folder / name).exists():
                raise InputError(f"{compiler} wrote nothing. Give it {{output}} to write to.")

        if not case.runner.cache:
            return kept(_KIND, compile_in, _described) / name
        files = [*inputs, *named_files(arguments), *loaded_libraries([Path(program)], {})]
        key = (name, commands.compile, hashes(files), self._version(tuple(commands.version)))
        return cached(_KIND, key, compile_in) / name


def _described(folder: Path) -> object:
    files = {Path(name): digest for name, digest in hashes([folder]).items()}
    return [(str(x.relative_to(folder)), x.stat().st_mode, digest) for x, digest in files.items()]


def _version(command: tuple[str, ...]) -> bytes:
    """A compiler on PATH is often a small script, whose own hash says nothing of its version."""
    if not command:
        return b""
    found = [shutil.which(command[0]) or command[0], *command[1:]]  # Windows would miss a .cmd.
    return subprocess.run(found, stdin=subprocess.DEVNULL, capture_output=True).stdout
