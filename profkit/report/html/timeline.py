"""Spans, scheduling and counters, for the page. Times count from the start of the profile."""

import numpy as np

from profkit.profile.columns import NONE, Rows, ids
from profkit.profile.profile import Profile
from profkit.profile.timeline import Counter, Event, Schedule, Stretches
from profkit.render.packing import Data, Steps

MAX_SPANS = 100_000
MAX_SLICES = 60_000
MAX_COUNTER_POINTS = 100_000


class PageTimeline:
    def __init__(self, profile: Profile, origin: int) -> None:
        self._profile, self._origin = profile, origin
        self._sampled = not len(profile.schedule) and bool(profile.events)
        self._schedule = (
            _schedule_from_samples(profile.events[0]) if self._sampled else profile.schedule
        )
        # A system trace covers every process. Those with samples or spans are the subject.
        subject = np.zeros(len(profile.threads) + 1, np.bool_)  # The last is for NONE.
        for thread in (profile.spans.thread, *(event.thread for event in profile.events)):
            subject[thread] = True
        pids = {profile.threads[number].pid for number in np.flatnonzero(subject[:-1])}
        self._crowded = bool(pids) and len(self._schedule) > MAX_SLICES
        if self._crowded:
            self._schedule = self._schedule.take(subject[self._schedule.thread])
        self._counters = [
            counter
            for counter in profile.counters
            if counter.value.any() and (counter.pid in pids or counter.pid == NONE or not pids)
        ]
        self._points = max(300, MAX_COUNTER_POINTS // max(len(self._counters), 1))

    def data(self) -> Data:
        profile, origin = self._profile, self._origin
        labels = [
            {"name": name, "type": kind or name, "role": role, "shapes": shapes}
            for name, role, kind, shapes, *_ in profile.labels
        ]
        schedule = _stretches(self._schedule, origin, MAX_SLICES)
        return {
            "labels": labels,
            "spans": _stretches(profile.spans, origin, MAX_SPANS),
            "schedule": {**schedule, "sampled": self._sampled},
            "counters": [_counter(each, origin, self._points) for each in self._counters],
        }

    def thinning(self) -> list[str]:
        """A sentence for each table that had to be cut."""
        tables = (
            ("spans", len(self._profile.spans), MAX_SPANS),
            ("stretches on a core", len(self._schedule), MAX_SLICES),
        )
        sentences = [
            f"Of {size:,} {name}, the timeline draws the {limit // 2:,} longest, and "
            f"{limit // 2:,} in a row from the middle of the run."
            for name, size, limit in tables
            if size > limit
        ]
        if self._crowded:
            sentences.append("The timeline leaves out threads that have no samples or spans.")
        if any(len(counter) > self._points for counter in self._counters):
            sentences.append("Long counters are drawn from the extremes of each short stretch.")
        return sentences


def _stretches(table: Stretches, origin: int, limit: int) -> Data:
    table = table.take(table.outer_first())
    if len(table) > limit:
        kept = np.zeros(len(table), np.bool_)
        kept[np.argpartition(-table.duration, limit // 2)[: limit // 2]] = True
        kept[len(table) // 2 - limit // 4 :][: limit // 2] = True
        table = table.take(kept)
    return {**table.columns(), "start": Steps(table.start - origin)}


def _schedule_from_samples(event: Event) -> Schedule:
    """Without a scheduler trace, a thread's successive samples on one core make a slice."""
    if event.time is None or event.cpu is None or event.off_cpu or len(event) < 2:
        return Schedule()
    rows = np.arange(0, len(event), len(event) // MAX_SLICES + 1)
    rows = rows[event.cpu[rows] != NONE]
    rows = rows[np.lexsort((event.time[rows], event.thread[rows]))]
    thread, cpu, time = event.thread[rows], event.cpu[rows], event.time[rows]
    gap, same_thread = np.diff(time), np.diff(thread) == 0
    if not same_thread.any():
        return Schedule()
    period = int(np.median(gap[same_thread]))
    joined = same_thread & (np.diff(cpu) == 0) & (gap <= 4 * period)
    first, last = np.append(True, ~joined), np.append(~joined, True)
    return Schedule(thread[first], cpu[first], time[first], time[last] - time[first] + period)


def _counter(counter: Counter, origin: int, points: int) -> Data:
    counter = counter.take(np.isfinite(counter.value))
    if len(counter) > points:
        counter = counter.take(_extremes(counter, points // 2))
    return {
        "name": counter.name,
        "unit": counter.unit,
        "pid": counter.pid,
        "cpu": counter.cpu,
        "time": Steps(counter.time - origin),
        "value": counter.value,
    }


def _extremes(counter: Counter, stretches: int) -> Rows:
    """The rows of the lowest and highest value in each stretch, so that no peak is lost."""
    size = -(-len(counter) // stretches)
    values = np.pad(counter.value, (0, -len(counter) % size), "edge").reshape(-1, size)
    first = np.arange(len(values)) * size
    ends = ids([0, len(counter) - 1])
    return np.unique(np.concatenate([ends, first + values.argmin(1), first + values.argmax(1)]))
