"""One target under atheris. It carries on after a finding, and keeps the shortest of each kind."""

import random
import resource
import signal
import sys
import traceback
import zlib
from pathlib import Path

import atheris

from tests.fuzz import OUTPUTS, all_targets
from tests.fuzz.damage import damaged

MAX_INPUT_BYTES = 32 << 10
MAX_MEMORY_BYTES = 2 << 30
MAX_CPU_SECONDS = 5  # Not wall time, which a busy machine would stretch.


class Hang(BaseException):
    """Not an Exception, so that no parser's handler takes it for damage."""


def _raise_hang(*_):
    raise Hang


def _mutate(data, max_size, seed):
    chance = random.Random(seed)
    if chance.randrange(2):
        return atheris.Mutate(data, max_size)
    return damaged(data, chance)[:max_size]


def _keep(data, error, found):
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "profkit" in Path(frame.filename).parts] or frames
    place = f"{Path(own[-1].filename).stem}-{own[-1].name.strip('<_>')}"
    path = found / f"{type(error).__name__}-{place}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), "utf-8")


def main(name, seconds, folder):
    def run(data):
        # One output for each input: rendering them all would take most of the time.
        output = OUTPUTS[zlib.crc32(data) % len(OUTPUTS)]
        try:
            signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
            target.run(data, scratch, [output])
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            _keep(data, error, folder / "found")

    corpus, scratch = folder / "corpus", folder / "scratch"
    corpus.mkdir(exist_ok=True)
    scratch.mkdir(exist_ok=True)
    with atheris.instrument_imports(include=["profkit"]):
        target = all_targets()[name]
        for number, seed in enumerate(target.seeds()):
            (corpus / f"seed-{number}").write_bytes(seed)
            target.run(seed, scratch)  # Much of profkit is imported only when it is needed.

    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _raise_hang)
    flags = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}"]
    flags += [f"-artifact_prefix={folder}/found/", "-report_slow_units=600", "-timeout=600"]
    atheris.Setup([name, str(corpus), *flags], run, custom_mutator=_mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
