"""How often `profkit ab` calls one binary regressed against itself.

python -m tests.benchmarks.self_ab [SERIAL]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.cli import COMMAND
from tests.support.programs import ARM64, HOST, TINY_MODEL, build

RUNS = 20


def main(device="local"):
    with tempfile.TemporaryDirectory() as folder:
        model = build(
            TINY_MODEL, Path(folder, "model"), target=HOST if device == "local" else ARM64
        )
        sides = [f"--{side}={model} --iterations 20" for side in ("base", "new")]
        command = [*COMMAND, "ab", "-d", device, *sides, "--format", "json", "--no-source"]
        runs = (subprocess.run(command, cwd=folder, capture_output=True) for _ in range(RUNS))
        print(dict(Counter(json.loads(run.stdout)["verdict"] for run in runs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
