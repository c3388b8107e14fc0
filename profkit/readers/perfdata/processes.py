"""Replaying the side-band records into each process's mappings and each thread's names.

A moment is a timestamp in Linux perf's files, which are out of order, and a count of samples in
simpleperf's, which are sorted but hold made-up records with no useful time.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from profkit.errors import InputError
from profkit.readers.perfdata.sideband import Change, Forked, Mapped, Mapping, Named

MAX_INHERITED_MAPPINGS = 5_000_000
"""Each fork copies its parent's, so their number can grow with the square of a file's size."""


class Processes:
    def __init__(self, changes: Iterable[Change], by_time: bool) -> None:
        self.parents: dict[int, int] = {}
        # Both in order, each entry with the moment from which it holds.
        self.mappings: dict[int, list[tuple[int, Mapping]]] = defaultdict(list)
        self._names: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._inherited = 0

        timeline = [(c.time if by_time else c.samples_before, c.what) for c in changes]
        for moment, what in sorted(timeline, key=lambda entry: entry[0]):
            match what:
                case Mapped(pid, mapping):
                    self.mappings[pid].append((moment, mapping))
                case Named(tid, name):
                    self._names[tid].append((moment, name))
                case Forked():
                    self._fork(moment, what)

    def thread_name(self, pid: int, tid: int, moment: int) -> str:
        for names in filter(None, (self._names.get(tid), self._names.get(pid))):
            held = bisect_right(names, moment, key=lambda entry: entry[0])
            return names[max(held - 1, 0)][1]
        return "swapper" if tid == 0 else ""

    def _fork(self, moment: int, fork: Forked) -> None:
        if fork.tid == fork.parent_tid:
            return
        if name := self.thread_name(fork.parent_pid, fork.parent_tid, moment):
            self._names[fork.tid].append((moment, name))
        if fork.pid != fork.parent_pid and fork.pid == fork.tid:
            self.parents[fork.pid] = fork.parent_pid
            newest_first = dict.fromkeys(m for _, m in reversed(self.mappings[fork.parent_pid]))
            self.mappings[fork.pid] += [(moment, mapping) for mapping in reversed(newest_first)]
            self._inherited += len(self.mappings[fork.parent_pid])
            if self._inherited > MAX_INHERITED_MAPPINGS:
                raise InputError(
                    f"its processes inherit more than the limit of {MAX_INHERITED_MAPPINGS:,} "
                    "mappings. Record fewer processes, or a shorter run."
                )
