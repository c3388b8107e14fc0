"""How often `profkit compare` fails two default recordings of the same code on a busy machine.

python -m tests.benchmarks.busy_gate
"""

import json
import random
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path

from tests.support.cli import COMMAND
from tests.support.programs import TINY_MODEL, build

PAIRS = {"busy": 30, "quiet": 10}
LOOPS = 3
SLOWER = [f"--slow={name}=1.8" for name in ("conv2d", "matmul", "layer_norm", "softmax")]


@contextmanager
def busy_loops():
    """Each starts and stops at random. Linux shares the cores by session, so each has its own."""
    done = threading.Event()

    def come_and_go(chance):
        while not done.wait(chance.uniform(0.5, 6)):
            loop = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            done.wait(chance.uniform(0.5, 6))
            loop.kill()
            loop.wait()

    threads = [threading.Thread(target=come_and_go, args=[random.Random(n)]) for n in range(LOOPS)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def compare(*new_flags):
    """The exit code, the verdict, and the change in latency."""
    for side, flags in (("base", ()), ("new", new_flags)):
        record = [*COMMAND, "record", "-d", "local", "-o", f"{side}-run", "--force"]
        subprocess.run([*record, "--", f"./{side}", *flags], check=True, capture_output=True)
    command = [*COMMAND, "compare", "base-run", "new-run", "--format", "json"]
    done = subprocess.run(command, capture_output=True)
    latency = (data := json.loads(done.stdout))["metrics"][0]
    return done.returncode, data["verdict"], latency["new"] / latency["base"] - 1


def show(title, results):
    codes, verdicts, changes = zip(*results, strict=True)
    spread = f"{min(changes):+.0%} to {max(changes):+.0%}"
    print(f"{title}: {sum(codes)} of {len(codes)} exit 1; {spread}; {dict(Counter(verdicts))}")


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for number, side in enumerate(("base", "new")):
            build(TINY_MODEL, Path(side), f"-Wl,--build-id=0x{str(number + 1) * 40}")
        show("80% more work, quiet", [compare(*SLOWER) for _ in range(PAIRS["quiet"])])
        with busy_loops():
            show("The same code, busy", [compare() for _ in range(PAIRS["busy"])])


if __name__ == "__main__":
    main()
