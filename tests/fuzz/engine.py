"""One target under atheris. It carries on after a finding, and keeps the shortest of each kind."""

import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import zlib
from pathlib import Path

import atheris

from tests.fuzz import OUTPUTS, all_targets
from tests.fuzz.damage import damaged

MAX_INPUT_BYTES = 32 << 10
MAX_MEMORY_BYTES = 2 << 30
MAX_CPU_SECONDS = 5  # Not wall time, which a busy machine would stretch.
# These run too, but new paths through them are not sought.
_UNGUIDED = ["profkit.report", "profkit.report.export", "profkit.capture", "profkit.comparison"]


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


def prepare(names):
    """Import and instrument what the targets need, which is slow, and so is done once for all."""
    with (
        atheris.instrument_imports(include=["profkit"], exclude=_UNGUIDED),
        tempfile.TemporaryDirectory() as scratch,
    ):
        targets = all_targets()
        if unknown := set(names) - set(targets):
            sys.exit(f"There is no target {', '.join(unknown)}. Choose from: {', '.join(targets)}.")
        chosen = [targets[name] for name in names or targets]
        for target in chosen:
            for seed in target.seeds():
                target.run(seed, Path(scratch))  # Much of profkit is imported only when needed.
    return chosen


def fuzz(target, seconds, folder):
    """Never returns: libFuzzer ends the process."""

    def run(data):
        # One output for each input: rendering them all would take most of the time.
        output = OUTPUTS[zlib.crc32(data) % len(OUTPUTS)]
        try:
            signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
            target.run(data, scratch, [output])
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Hang) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            _keep(data, error, found)

    corpus, scratch, found = (folder / name for name in ("corpus", "scratch", "found"))
    shutil.rmtree(found, ignore_errors=True)
    for each in (corpus, scratch, found):
        each.mkdir(parents=True, exist_ok=True)
    with (folder / "log").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)

    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _raise_hang)
    flags = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT_BYTES}"]
    flags += [f"-artifact_prefix={found}/", "-report_slow_units=600", "-timeout=600"]
    atheris.Setup([target.name, str(corpus), *flags], run, custom_mutator=_mutate)
    atheris.Fuzz()
