"""Fuzz the parsers with atheris, one after another. Exits with 1 if anything is found."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.fuzz import all_targets
from tests.support.needs import CACHE, REPOSITORY


def fuzz(name, seconds, folder):
    """libFuzzer ends its process when it is done, so each target gets one of its own."""
    found = folder / "found"
    found.mkdir(parents=True, exist_ok=True)
    for old in found.iterdir():
        old.unlink()
    command = [sys.executable, "-m", "tests.fuzz.engine", name, str(seconds), folder]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "DEBUGINFOD_URLS": ""}
    with (folder / "log").open("w") as log:
        engine = subprocess.Popen(command, cwd=REPOSITORY, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(engine.pid, 0)

    done = re.search(r"Done (\d+) runs in (\d+)", (folder / "log").read_text(errors="replace"))
    findings = sorted(path for path in found.iterdir() if not path.suffix)
    if status or not done:
        print(f"{name}: the fuzzer stopped early; see {folder / 'log'}")
    else:
        print(
            f"{name}: {int(done[1]):,} executions in {done[2]} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {len(findings)} findings"
        )
    for path in findings:
        print(f"  {path}")
    return not status and not findings


def main():
    names = list(all_targets())
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(names))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--folder", type=Path, default=CACHE / "fuzz", help="for what is found")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(names):
        parser.error(f"no target {', '.join(unknown)}. Choose from: {', '.join(names)}")
    folder = options.folder.resolve()
    clean = [fuzz(name, options.seconds, folder / name) for name in options.targets or names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
