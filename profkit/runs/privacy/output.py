"""Masking secrets in what a benchmark printed and wrote, and leaving its results as they are."""

import os
from mmap import ACCESS_READ, mmap
from pathlib import Path

from profkit.runs.folder import (
    LISTINGS,
    MANIFEST,
    REPORT,
    RESULTS,
    SAMPLES,
    STDERR,
    STDOUT,
    SUMMARY,
    SYMBOLS,
    UNWOUND_STACKS,
    Run,
)
from profkit.runs.privacy.masks import Mask, Stretch, masks_for_any_token
from profkit.runs.results import read_reported

# None of these holds what the benchmark said.
_NOT_OUTPUT = {MANIFEST, REPORT, SUMMARY, SYMBOLS, LISTINGS, SAMPLES, UNWOUND_STACKS}
_NOT_OUTPUT |= {f"{RESULTS}/accuracy/accuracy.json"}
_TEXT_PROBE_BYTES = 8192


def mask_output(run: Run, masks: list[Mask], any_token: bool) -> None:
    for path in sorted(run.path.rglob("*")):
        name = path.relative_to(run.path).as_posix()
        if name not in _NOT_OUTPUT and run.file(name) and path.stat().st_size:
            _mask_file(path, masks, any_token)


def _mask_file(path: Path, masks: list[Mask], any_token: bool) -> None:
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        is_text = path.name in (STDOUT, STDERR) or b"\0" not in data[:_TEXT_PROBE_BYTES]
        if is_text and any_token:
            masks = masks + [mask._replace(certain=False) for mask in masks_for_any_token(data)]
        found = [(mask, list(mask.find(data))) for mask in masks if is_text or mask.in_binary]
    for mask, stretches in found:
        if not stretches:
            continue
        # A value that the benchmark names a result by is a setting, and the name is needed.
        results = None if mask.certain else _results_in(path)
        originals = _overwrite(path, stretches, [b"*" * (end - at) for at, end in stretches])
        if results and _results_in(path) != results:
            _overwrite(path, stretches, originals)


def _overwrite(path: Path, stretches: list[Stretch], texts: list[bytes]) -> list[bytes]:
    """Returns what was there."""
    if not os.access(path, os.W_OK):
        path.chmod(path.stat().st_mode | 0o200)
    with path.open("r+b") as file, mmap(file.fileno(), 0) as data:
        originals = [data[start:end] for start, end in stretches]
        for (start, end), text in zip(stretches, texts, strict=True):
            data[start:end] = text
    return originals


def _results_in(path: Path) -> str:
    """As text, in which a NaN equals itself. An error's message is no result."""
    parts = [*read_reported([path], [], []), *read_reported([], [path], [])]
    results = [
        ([metric[:4] for metric in part.metrics], part.labels, part.operator_totals)
        for part in parts
    ]
    return "".join(repr(result) for result in results if any(result))
