"""A run folder's own files, and the list of a published folder."""

import gzip
import hashlib
import os
from pathlib import Path

from profkit.comparison.rules import Rules
from profkit.dashboard.collection import collect
from profkit.dashboard.page import dashboard_data
from profkit.render.packing import pack
from profkit.runs.folder import LISTINGS, MANIFEST, SAMPLES, SUMMARY, SYMBOLS
from profkit.runs.remote import tree
from profkit.tools.progress import Progress
from tests.fuzz import Target, load
from tests.support.perfdata import mmap, perf_data, sample

FILES = MANIFEST, SYMBOLS, LISTINGS, SUMMARY
CAPTURE = perf_data(
    [mmap("/work/bench", 0x1000, 0x1000), sample(0x1010, 0x1021), sample(0x1014, 0x1021)]
)


def read_run(path):
    """Each line of the input is one of FILES."""
    (run := path.parent / "run").mkdir(exist_ok=True)
    (run / SAMPLES).write_bytes(CAPTURE)
    for name, line in zip(FILES, [*path.read_bytes().split(b"\n"), b"", b"", b""], strict=False):
        (run / name).write_bytes(gzip.compress(line, 1) if name.endswith(".gz") else line)
    if (found := collect([str(run)], run, {}, Progress())).entries:
        pack(dashboard_data(found, Rules(), "Runs"))
    return load(run)


def read_tree(path):
    root = path.parent.resolve()
    for entry in tree.decode(path.read_bytes(), "s3://bucket"):
        assert root in Path(os.path.normpath(root / entry.name)).parents


def tree_seeds():
    digest = hashlib.sha256().hexdigest()
    yield tree.encode([tree.Entry(name, 7, digest) for name in ("run/run.json", "run/a/é b.txt")])


TARGETS = [Target("run", read_run), Target("published-tree", read_tree, tree_seeds)]
