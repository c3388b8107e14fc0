"""Lines of the source files that debug information names.

A binary can name any path and a page gets shared, so only what looks like source code is read.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from profkit.profile.listing import SourceFile

MAX_SOURCE_BYTES = 8 << 20
MAX_LINE_LENGTH = 400
SUFFIXES = frozenset(
    {".c", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp"}
    | {".tcc", ".s", ".asm", ".cu", ".cuh", ".cl", ".mm", ".rs", ".go", ".zig", ".mlir", ".ll"}
)
_CONTEXT = 3
_LONGEST_GAP_SHOWN = 16


def locate(path: str, source_map: Mapping[str, str]) -> Path | None:
    """The source file on this host that debug information means, with its links resolved."""
    try:
        file = _remapped(path, source_map).resolve()
        is_source = file.suffix.lower() in SUFFIXES and file.is_file()
        return file if is_source and file.stat().st_size <= MAX_SOURCE_BYTES else None
    except (OSError, ValueError, RuntimeError):  # No access, a null byte, a loop of links.
        return None


def excerpt(path: str, file: Path, numbers: Collection[int], built: float) -> SourceFile:
    """The numbered lines and those around them. `built` is the binary's modification time."""
    try:
        text, newer = file.read_text("utf-8-sig", "replace"), file.stat().st_mtime > built
    except OSError:
        return SourceFile(path)
    if not text or "\0" in text:
        return SourceFile(path)
    # Not `splitlines`: compilers do not count a form feed as the end of a line.
    lines = text.removesuffix("\n").split("\n")
    shown = (number for number in _with_context(numbers) if 1 <= number <= len(lines))
    return SourceFile(
        path, tuple((n, lines[n - 1][:MAX_LINE_LENGTH].rstrip()) for n in shown), newer
    )


def _remapped(path: str, source_map: Mapping[str, str]) -> Path:
    """Replaces the longest matching folder. The build machine may use either kind of slash."""
    path = path.replace("\\", "/")
    for old in sorted(source_map, key=len, reverse=True):
        if path.startswith(folder := old.replace("\\", "/").rstrip("/") + "/"):
            return Path(source_map[old], path.removeprefix(folder).lstrip("/"))
    # On Windows, two slashes would name another machine.
    return Path("/" + path.lstrip("/") if path.startswith("//") else path)


def _with_context(numbers: Collection[int]) -> list[int]:
    shown = {n + step for n in numbers for step in range(-_CONTEXT, _CONTEXT + 1)}
    for low, high in pairwise(sorted(numbers)):
        if high - low <= _LONGEST_GAP_SHOWN:
            shown.update(range(low, high))
    return sorted(shown)
