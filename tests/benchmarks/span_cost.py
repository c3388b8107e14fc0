"""What a span of profkit.h costs: python tests/benchmarks/span_cost.py"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from profkit.runtimes.runner import INCLUDE


def main():
    with tempfile.TemporaryDirectory() as folder:
        binary, source = Path(folder, "span_cost"), Path(__file__).with_suffix(".c")
        compiler = os.environ.get("CC", "cc")
        subprocess.run(
            [compiler, "-O2", "-pthread", f"-I{INCLUDE}", source, "-o", binary], check=True
        )
        for title, env in (("recording", {"PROFKIT_RESULTS": folder}), ("not recording", {})):
            rounds = subprocess.check_output([binary], env=env, text=True).splitlines()
            columns = zip(*(map(float, line.split()) for line in rounds), strict=True)
            span, clocks = map(statistics.median, columns)
            print(f"{title}: {span:.0f} ns, {span / clocks:.2f}x two clock reads ({clocks:.0f} ns)")


if __name__ == "__main__":
    main()
