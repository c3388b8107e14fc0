"""Writing a file where a user asks, but never over an input or a saved measurement."""

import filecmp
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from profkit.errors import InputError
from profkit.runs import suite_files
from profkit.symbols.search import holds_code, lies_in
from profkit.tools import cache
from profkit.tools.files import draft_of

_HEAD_BYTES = 4096


def check_target(path: Path | None, inputs: Collection[Path], is_report: bool = False) -> None:
    """Call it before the work. Only a report of a run may replace that run's page."""
    if path is None or str(path) == "-" or _is_stream(path):
        return
    # Writing replaces a link, but whoever names one may mean the file behind it.
    entry, target = Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))
    if target.is_dir() and not entry.is_symlink():
        trouble = "is a folder"
    elif target.is_file() and any(_is_same(target, each) for each in inputs):
        trouble = "is an input too, and would be lost"
    elif holds_code(target):  # Symbols also come from folders, the store and where they were built.
        trouble = "is a program or a library, and would be lost"
    elif owner := _owner(entry, inputs, is_report) or _owner(target, inputs, is_report):
        trouble = f"belongs to {owner}"
    else:
        return
    raise InputError(f"cannot write {path}: it {trouble}. Give the output another name.")


def save_text(path: Path, text: str, inputs: Collection[Path], is_report: bool = False) -> None:
    check_target(path, inputs, is_report)
    write_text(path, text)


def write_text(path: Path, text: str) -> None:
    """Unchecked, for a name that profkit chose."""
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears only once it is whole."""
    if _is_stream(path):
        with path.open("wb") as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout. A link from anywhere else is replaced, whatever it leads to."""
    if path.is_symlink():
        return path.parent in (Path("/dev"), Path("/dev/fd"))
    return path.exists() and not (path.is_file() or path.is_dir())


def _is_same(target: Path, source: Path) -> bool:
    """An input that was given as a file:// URL is known only by its copy."""
    if not source.is_file():
        return False
    is_copy = lies_in(source, cache.folder(cache.FETCHED))
    return target.samefile(source) or (is_copy and filecmp.cmp(target, source, shallow=False))


def _owner(path: Path, inputs: Collection[Path], is_report: bool) -> str:
    """The run or result that keeps this name, used or not: a file there would be read as its."""
    for inner in [path, *path.parents]:
        folder, name = inner.parent, inner.name.lower()  # macOS and Windows ignore the case.
        if _has_key(folder / "run.json", "complete"):
            from profkit.runs.folder import OWN_FILES, REPORT  # It imports pydantic, in 0.2 s.

            is_own_page = is_report and any(lies_in(each, folder) for each in inputs)
            is_free = name == REPORT and (is_own_page or not inner.exists())
            return f"the run {folder}" if name in OWN_FILES and not is_free else ""
        if name in suite_files.OWN_FILES and _has_key(folder / suite_files.DATA, "git_commit"):
            return f"the suite's result {folder}"
    return ""


def _has_key(path: Path, key: str) -> bool:
    """Tells a manifest, even a damaged one, from any other file of its name."""
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        return f'"{key}":'.encode() in file.read(_HEAD_BYTES)
