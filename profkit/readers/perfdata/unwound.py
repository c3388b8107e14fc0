"""Stacks that `perf script` unwound from the stack bytes in a `--call-graph dwarf` recording.

Linux perf, unlike simpleperf, unwinds only when reporting and needs the binaries to do so. A local
recording therefore has it print them at once:

    4021  8317.204118305:
                11d9 main (/home/me/bench)
               27249 [unknown] (/usr/lib/libc.so.6)

A user frame is a file offset, already moved into the call instruction.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from profkit.profile.columns import Interner

# perf prints symbols for a piped file whether asked or not. Mangled, they hold no spaces.
PERF_SCRIPT_OPTIONS = (
    *("--fields=tid,time,ip,sym,dso", "--ns"),
    *("--no-demangle", "--no-inline", "--max-stack=1024"),
)

_SAMPLE = re.compile(r"\s*(-?\d+)\s+(\d+)\.(\d{9}):")
_FRAME = re.compile(r"\s*([0-9a-f]{1,16}) (?>.*? \()(.*)\)$")


def read_unwound(
    lines: Iterable[str], locate: Callable[[str, int], int]
) -> tuple[list[tuple[int, ...]], dict[tuple[int, int], int]]:
    """Returns distinct paths of locations, root first, and the path of each (tid, time)."""

    @cache
    def location(line: str) -> int | None:
        frame = _FRAME.match(line)
        return locate(frame[2], int(frame[1], 16)) if frame else None

    paths = Interner[tuple[int, ...]]()
    path_of_sample = {}
    for sample, frames in _samples(lines):
        if path := tuple(n for n in map(location, reversed(frames)) if n is not None):
            path_of_sample[sample] = paths[path]
    return list(paths), path_of_sample


def _samples(lines: Iterable[str]) -> Iterator[tuple[tuple[int, int], list[str]]]:
    sample, frames = None, []
    for line in lines:
        if line.startswith("\t"):
            # perf ends a stack that it could not finish with an address of -1.
            if not line.lstrip().startswith("f" * 16):
                frames.append(line)
        elif found := _SAMPLE.match(line):
            if sample:
                yield sample, frames
            sample, frames = (int(found[1]), int(found[2] + found[3])), []
    if sample:
        yield sample, frames
