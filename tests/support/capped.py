"""A process in which runaway memory is a MemoryError, and a hang ends."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import profkit

MEMORY_BYTES = 768 << 20
CPU_SECONDS = 60  # For all its work together. Unlike wall time, it is the same on a busy machine.


def capped_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_cap)


def render(format, *inputs):
    return profkit.load(*inputs).render(format)


def _cap():
    import numpy  # noqa: F401 (its threads reserve address space by the number of cores)

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
