"""Which processes, threads and writers in a system trace are the benchmark's."""

from collections import defaultdict
from collections.abc import Iterable

from profkit.readers.perfetto.schema import Message, text


class Ownership:
    """Give it every packet with `learn`, then `settle` it, and only then ask."""

    def __init__(self) -> None:
        self._births: list[tuple[int, int, int]] = []  # Time, creator and tid.
        self._children: dict[int, set[int]] = defaultdict(set)  # Threads and processes.
        self._named: dict[str, set[int]] = defaultdict(set)
        self._writers: dict[int, set[int]] = defaultdict(set)  # The pids of each sequence.
        self._markers: set[tuple[int, str | bytes]] = set()
        self._roots: set[int] = set()
        self._reused: dict[int, list[tuple[int, bool]]] = {}  # Each birth, and if it is ours.
        self.tids: set[int] = set()  # A process counts as its main thread.
        self.sequences: set[int] = set()
        self.foreign_sequences: set[int] = set()  # Those of other programs' track events.
        self._sdk_sequences: set[int] = set()

    def learn(self, packet: Message) -> None:
        sequence = packet.trusted_packet_sequence_id
        match packet.WhichOneof("data"):
            case "ftrace_events":
                self._learn_from_kernel(packet.ftrace_events.event)
            case "process_tree":
                for process in packet.process_tree.processes:
                    self._children[process.ppid].add(process.pid)
                    for name in process.cmdline[:1]:
                        self._named[text(name).partition(":")[0]].add(process.pid)
                for thread in packet.process_tree.threads:
                    self._children[thread.tgid].add(thread.tid)
            case "track_descriptor" | "thread_descriptor" | "process_descriptor" | "track_event":
                self._sdk_sequences.add(sequence)
                if not packet.trusted_pid:  # Before Android 13, only the writer says who it is.
                    track = packet.track_descriptor
                    parts = track.thread, track.process, packet.thread_descriptor
                    self._writers[sequence] |= {part.pid for part in parts if part.pid}
        if packet.trusted_pid:
            self._writers[sequence].add(packet.trusted_pid)

    def settle(self, tids: Iterable[int], package: str) -> None:
        """`tids` are known to be the benchmark's, as is every process of an app's `package`."""
        self._roots = {*tids, *(self._named[package] if package else ())} - {0}
        known = {tid for tids in self._children.values() for tid in tids}
        known |= {tid for _, _, tid in self._births}
        for tid, start in self._markers:
            if tid not in known and (pid := text(start).split("|")[1]).isdecimal():
                self._children[int(pid)].add(tid)
        for _, creator, tid in self._births:
            self._children[creator].add(tid)
        wanted = set(self._roots)
        while wanted:
            self.tids |= wanted
            wanted = {child for tid in wanted for child in self._children[tid]} - self.tids
        self._find_reuse()
        self.sequences = {n for n, pids in self._writers.items() if pids and pids <= self.tids}
        self.foreign_sequences = self._sdk_sequences - self.sequences

    def has_thread(self, tid: int, time: int) -> bool:
        if tid not in self._reused:
            return tid in self.tids
        return next((own for born, own in reversed(self._reused[tid]) if born <= time), False)

    def has_process(self, pid: int, parent: int) -> bool:
        if pid not in self._reused or pid in self._roots:
            return pid in self.tids
        return parent in self.tids

    def _learn_from_kernel(self, events: Iterable[Message]) -> None:
        for event in events:
            kind = event.WhichOneof("event")
            if kind == "print" and (marker := event.print.buf)[:2] in ("B|", b"B|"):
                self._markers.add((event.pid, marker[:10]))
            elif kind == "task_newtask":
                self._births.append((event.timestamp, event.pid, event.task_newtask.pid))

    def _find_reuse(self) -> None:
        """A phone has 32,768 ids, so in a long trace a stranger may get one that was ours."""
        lives: dict[int, list[tuple[int, bool]]] = defaultdict(list)
        for time, creator, tid in sorted(self._births):
            if tid in self.tids:
                is_first_of_root = tid in self._roots and not lives[tid]
                lives[tid].append((time, is_first_of_root or creator in self.tids))
        self._reused = {tid: all_ for tid, all_ in lives.items() if not all(x for _, x in all_)}
