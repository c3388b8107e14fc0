"""Fuzz the parsers with atheris. Exits with 1 if anything is found."""

import argparse
import os
import re
import sys
from pathlib import Path

from tests.fuzz import engine
from tests.support.needs import CACHE


def start(target, seconds, folder):
    if not (pid := os.fork()):
        engine.fuzz(target, seconds, folder)
    return pid


def finish_one(running):
    """Waits for any of the folders in `running`, by pid. Returns whether nothing was found."""
    pid, status, usage = os.wait3(0)
    folder = running.pop(pid)
    done = re.search(r"Done (\d+) runs in (\d+)", (folder / "log").read_text(errors="replace"))
    findings = sorted(path for path in (folder / "found").iterdir() if not path.suffix)
    outcome = f"the fuzzer stopped early; see {folder / 'log'}"
    if done and not status:
        outcome = (
            f"{int(done[1]):,} executions in {done[2]} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {len(findings)} findings"
        )
    print(f"{folder.name}: {outcome}", *findings, sep="\n  ", flush=True)
    return not status and not findings


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="all of them by default")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=1, help="how many targets run at a time")
    parser.add_argument("--folder", type=Path, default=CACHE / "fuzz", help="for what is found")
    options = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", DEBUGINFOD_URLS="")

    running, clean = {}, []
    for target in engine.prepare(options.targets):
        if len(running) >= options.jobs:
            clean.append(finish_one(running))
        folder = options.folder.resolve() / target.name
        running[start(target, options.seconds, folder)] = folder
    while running:
        clean.append(finish_one(running))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
