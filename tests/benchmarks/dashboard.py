"""Dashboards of 10,000 runs, and a peer that only finds and parses their summaries."""

import sys

from profkit.runs.folder import SUMMARY
from tests.support.cli import COMMAND
from tests.support.histories import save_farm

SHAPES = [(100, 100), (1, 10_000), (10_000, 1)]  # Cases, and commits.

PARSE = f"""
import json, pathlib, sys
runs = [json.loads(path.read_bytes()) for path in pathlib.Path(sys.argv[1]).rglob("{SUMMARY}")]
assert len(runs) == 10_000
"""


def commands(folder, cases, commits):
    runs = folder / f"runs-{cases}x{commits}"
    if not runs.exists():
        save_farm(draft := runs.with_suffix(".draft"), cases, commits)
        draft.rename(runs)
    ours = [*COMMAND, "dashboard", runs, "-o", runs.with_suffix(".html")]
    return ours, [sys.executable, "-c", PARSE, runs]
