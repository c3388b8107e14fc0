"""Printing: results to standard output; progress, notes and warnings to standard error."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import typer

from profkit.profile.profile import Notice
from profkit.render.tables import printable
from profkit.tools.progress import Progress

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def say(kind: str, message: str) -> None:
    label = typer.style(f"{kind}:", _COLOURS[kind], bold=True)
    # An error may quote a log, in indented lines.
    lines = message.split("\n  ") if kind == "error" else [message]
    typer.echo(f"{label} " + "\n  ".join(map(printable, lines)), err=True)


def warn_of(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say("warning", notice.message)


def show(text: str) -> None:
    """As UTF-8 whatever the locale, because scripts read it."""
    with destination(None) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def destination(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None or str(path) == "-":
        try:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # `head` has seen enough, which must not change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    else:
        from profkit.runs.overwriting import replacing

        with replacing(path) as file:
            yield file


@contextmanager
def shown_progress(log: bool = True) -> Iterator[Progress]:
    """A live line on a terminal. Elsewhere a line per step, or nothing unless `log`."""
    if not sys.stderr.isatty():
        yield _Log(log)
        return
    live = _Live()
    with live.display:
        yield live


class _Log(Progress):
    def __init__(self, steps: bool) -> None:
        self._steps = steps

    def step(self, description: str, total_bytes: int | None = None) -> None:
        if self._steps:
            size = f" ({total_bytes / 2**20:.1f} MiB)" if total_bytes else ""
            typer.echo(printable(description) + size, err=True)

    def note(self, message: str) -> None:
        say("note", message)


class _Live(Progress):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
        )
        self._task = self.display.add_task("", total=None)

    def step(self, description: str, total_bytes: int | None = None) -> None:
        self.display.remove_task(self._task)
        self._task = self.display.add_task(printable(description), total=total_bytes)

    def advance(self, size: int) -> None:
        self.display.advance(self._task, size)

    def note(self, message: str) -> None:
        self.display.console.print(f"note: {printable(message)}", markup=False, highlight=False)
