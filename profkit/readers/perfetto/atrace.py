"""The text that programs write to the kernel's trace marker, such as `B|1636|name`."""

from profkit.profile.columns import NONE
from profkit.readers.perfetto.schema import text
from profkit.readers.tracks import BEGIN, END, NAMELESS, Series, Timeline, Title, Track, pack_mark

_MAX_REMEMBERED = 1 << 16


class Atrace:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        # A benchmark writes the same few begins and ends over and over.
        self._known: dict[tuple[int, str | bytes], tuple[int, int, int]] = {}
        self.malformed = 0

    def add(self, time: int, clock: int, tid: int, marker: str | bytes) -> None:
        if known := self._known.get((tid, marker)):
            self._timeline.marks += pack_mark(time, clock, *known)
            return
        phase, _, rest = text(marker).rstrip("\n\0").partition("|")
        try:
            if phase in ("B", "E"):
                if len(self._known) > _MAX_REMEMBERED:
                    self._known.clear()
                known = self._known[tid, marker] = self._thread_mark(tid, phase, rest)
                self._timeline.marks += pack_mark(time, clock, *known)
            elif phase in ("C", "S", "F", "G", "H"):
                self._add_to_process(time, clock, phase, rest.split("|"))
        except ValueError:
            self.malformed += 1

    def _thread_mark(self, tid: int, phase: str, rest: str) -> tuple[int, int, int]:
        timeline = self._timeline
        track = timeline.tracks[Track(NONE, tid)]
        if phase == "E":
            return END, track, NAMELESS
        pid, _, name = rest.partition("|")  # The name may hold bars of its own.
        if _pid(pid):
            timeline.threads.pid_of.setdefault(tid, _pid(pid))
        return BEGIN, track, timeline.titles[Title(name)]

    def _add_to_process(self, time: int, clock: int, phase: str, fields: list[str]) -> None:
        pid, name, *rest, last = fields
        if phase == "C":
            # Chromium appends a category after the value.
            value = float(rest[0] if rest else last)
            self._timeline.count(time, Series(name, pid=_pid(pid)), value, clock)
            return
        if phase in "SF":
            name = "|".join([name, *rest])
        # In G and H the first name is a track's, and the span's own follows.
        track = Track(_pid(pid), lane=(name, int(last)), nests=False)
        if phase in "SG":
            title = Title("|".join(rest) if phase == "G" else name)
            self._timeline.mark(time, BEGIN, track, title, clock)
        else:
            self._timeline.mark(time, END, track, Title(), clock)


def _pid(field: str) -> int:
    if not 0 <= (pid := int(field)) < 1 << 31:
        raise ValueError(field)
    return pid
