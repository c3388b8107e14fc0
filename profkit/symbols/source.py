"""Lines of the source files that debug information names.

A binary can name any path and a page gets shared, so only what looks like source code is read.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from profkit.model.listing import SourceFile

MAX_SOURCE_BYTES = 8 << 20
MAX_LINE_LENGTH = 400
SUFFIXES = frozenset(
    {".c", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp"}
    | {".tcc", ".s", ".asm", ".cu", ".cuh", ".cl", ".mm", ".rs", ".go", ".zig", ".mlir", ".ll"}
)
_CONTEXT = 3
_LONGEST_GAP_SHOWN = 16


def excerpt(
    path: str, numbers: Collection[int], source_map: Mapping[str, str], built: float
) -> SourceFile:
    """The numbered lines and those around them. `built` is the binary's modification time."""
    try:
        file = remap(path, source_map).resolve()
        text = _source_text(file)
        newer = bool(text) and file.stat().st_mtime > built
    except (OSError, ValueError, RuntimeError):  # No access, a null byte, a loop of links.
        return SourceFile(path)
    # Not `splitlines`: compilers do not count a form feed as the end of a line.
    lines = text.removesuffix("\n").split("\n") if text else []
    shown = (number for number in _with_context(numbers) if 1 <= number <= len(lines))
    return SourceFile(
        path, tuple((n, lines[n - 1][:MAX_LINE_LENGTH].rstrip()) for n in shown), newer
    )


def remap(path: str, source_map: Mapping[str, str]) -> Path:
    """Replaces the longest matching folder. The build machine may use either kind of slash."""
    path = path.replace("\\", "/")
    for old in sorted(source_map, key=len, reverse=True):
        if path.startswith(folder := old.replace("\\", "/").rstrip("/") + "/"):
            return Path(source_map[old], path.removeprefix(folder).lstrip("/"))
    # On Windows, two slashes would name another machine.
    return Path("/" + path.lstrip("/") if path.startswith("//") else path)


def _source_text(file: Path) -> str:
    is_source = file.suffix.lower() in SUFFIXES and file.is_file()
    if not is_source or file.stat().st_size > MAX_SOURCE_BYTES:
        return ""
    text = file.read_text("utf-8-sig", "replace")
    return "" if "\0" in text else text


def _with_context(numbers: Collection[int]) -> list[int]:
    shown = {n + step for n in numbers for step in range(-_CONTEXT, _CONTEXT + 1)}
    for low, high in pairwise(sorted(numbers)):
        if high - low <= _LONGEST_GAP_SHOWN:
            shown.update(range(low, high))
    return sorted(shown)
