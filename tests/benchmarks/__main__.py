"""profkit beside its peers: `make bench`, or `make bench ONLY="samples symbols"`.

Times are CPU seconds, child processes included: the best of three runs, interleaved.
"""

import subprocess
import sys
from typing import NamedTuple

from tests.benchmarks import dashboard as dashboards
from tests.benchmarks import dwarf, recordings, traces
from tests.support.cli import COMMAND
from tests.support.needs import CACHE

FOLDER = CACHE / "bench"
ROUNDS = 3

# Symbolizing alone, which is all that the peer does. Prints the CPU time of that step.
SYMBOLIZE = """
import os, sys
from pathlib import Path
from profkit.runs.detection import read_file
from profkit.symbols.finder import Finder
from profkit.symbols.symbolize import symbolize
profile = read_file(Path(sys.argv[1]))
before = sum(os.times()[:4])
symbolize(profile, Finder([Path(sys.argv[2])]))
print(sum(os.times()[:4]) - before)
"""


# A child's peak memory starts at its parent's, so the parent must be small.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(command):
    figures = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *map(str, command)])
    return Cost(*map(float, figures.split()))


def compare(peer_name, peer, **ours):
    commands = [peer, *ours.values()]
    rounds = [list(map(cost, commands)) for _ in range(ROUNDS)]
    theirs, *best = map(min, zip(*rounds, strict=True))
    for name, own in zip(ours, best, strict=True):
        row(name, own, peer_name, theirs)


def row(name, own, peer_name, theirs):
    cells = [name, f"{own.seconds:.2f} s", f"{own.megabytes:.0f} MB", peer_name]
    cells += [f"{theirs.seconds:.2f} s", f"{own.seconds / theirs.seconds:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def page(data):
    return [*COMMAND, "report", data, "-o", data.with_suffix(".html")]


def samples():
    data = recordings.million_samples(FOLDER)
    perf = ["perf", "report", "-i", data, "--stdio", "--no-children", "-g", "folded"]
    compare("perf report", perf, **{"1M samples to a page": page(data)})
    alone = {
        "1M nearly all distinct stacks": recordings.distinct_stacks(FOLDER),
        "10M samples": recordings.repeated(data, 10),
    }
    for name, file in alone.items():
        own = min(cost(page(file)) for _ in range(ROUNDS))
        print(f"| {name} | {own.seconds:.2f} s | {own.megabytes:.0f} MB | | | |", flush=True)


def spans():
    for kind in traces.KINDS:
        ours, peer = traces.commands(FOLDER, kind)
        compare("trace processor", peer, **{f"1M {kind} spans": ours})


def symbols():
    stripped, debug = dwarf.library(FOLDER)
    peer = ["llvm-symbolizer", f"--obj={debug}", *map(hex, dwarf.addresses(stripped))]
    ours = [sys.executable, "-c", SYMBOLIZE, dwarf.recording(stripped, FOLDER), debug]
    theirs = min(cost(peer) for _ in range(ROUNDS))
    whole = min(cost(ours) for _ in range(ROUNDS))
    step = min(float(subprocess.check_output(ours)) for _ in range(ROUNDS))
    row("10,000 addresses", Cost(step, whole.megabytes), "llvm-symbolizer", theirs)
    row("the same, with Python's start and reading the file", whole, "llvm-symbolizer", theirs)


def dashboard():
    for cases, commits in dashboards.SHAPES:
        ours, peer = dashboards.commands(FOLDER, cases, commits)
        name = f"dashboard of {cases:,} cases at {commits:,} commits"
        compare("parsing the same JSON files", peer, **{name: ours})


def agreement():
    print(
        f"\nWithout llvm-symbolizer, {dwarf.agreement(FOLDER):.2%} of inline chains are the same."
    )


def soak():
    subprocess.run([sys.executable, "-m", "tests.benchmarks.soak"], check=True)


def start():
    compare("python", [sys.executable, "-c", ""], **{"profkit --help": [*COMMAND, "--help"]})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    benchmarks = {
        each.__name__: each for each in (samples, spans, symbols, dashboard, start, agreement, soak)
    }
    print("| job | CPU | peak memory | peer | its CPU | ratio |\n|---|--:|--:|---|--:|--:|")
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
