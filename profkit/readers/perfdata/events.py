"""Sorting the samples into events, with off-CPU time and added counters as events of their own."""

from dataclasses import replace

import numpy as np

from profkit.profile.columns import Ids, Interner, Ints, Mask, groups, ids, ints
from profkit.profile.timeline import Event
from profkit.readers.perfdata.attrs import STANDARD_EVENTS, TRACEPOINT, Attr, Field
from profkit.readers.perfdata.features import Features
from profkit.readers.perfdata.samples import RawSamples, SampleDecoder
from profkit.readers.perfdata.sideband import Sideband, SwitchIn

_SWITCH_OUT_EVENT = "sched:sched_switch"


def build_events(
    raw: RawSamples, stack: Ids, thread: Ids, decoder: SampleDecoder, sideband: Sideband
) -> list[Event]:
    """In the file's order of events, leaving out those without samples."""
    attrs, features = sideband.header.attrs, sideband.features
    names = Interner[str]()  # An event is listed once per kind of core that counts it.
    event_of_attr = ids(names[_name(attr, features)] for attr in attrs)
    sampled = groups(event_of_attr[raw.attr])
    readings = decoder.readings()
    counted = groups(event_of_attr[decoder.attrs_of_ids(readings.event_id)])

    events = []
    for name, number in names.items():
        attr = attrs[int(np.argmax(event_of_attr == number))]
        event = Event(
            name,
            _unit(attr, name),
            stack,
            thread,
            raw.weight,
            raw.time if Field.TIME in attr.fields else None,
            raw.cpu if Field.CPU in attr.fields else None,
        )
        if number in counted:
            own = readings.take(counted[number])
            # An inherited counter is read per thread; any other, per id.
            owner = raw.tid[own.sample] if attr.inherited else np.zeros(len(own), np.int32)
            increase = _increases(own.total, own.event_id, owner)
            events.append(replace(event.take(own.sample), weight=increase))
        elif number in sampled:
            rows = sampled[number]
            if name.startswith(_SWITCH_OUT_EVENT) and features.meta.get("trace_offcpu") == "true":
                wait, ended = _waits(raw, sideband.switch_ins)
                event = replace(event, unit="ns", weight=wait, off_cpu=True)
                rows = rows[ended[rows]]
            events.append(event if len(rows) == len(event) else event.take(rows))
    return [event for event in events if len(event)]


def _name(attr: Attr, features: Features) -> str:
    name = STANDARD_EVENTS.get(attr.key) or features.event_names.get(attr.key)
    if name is None:
        kind = "tracepoint" if attr.type == TRACEPOINT else f"event-{attr.type}"
        name = f"{kind}-{attr.config:#x}"
    return name + attr.modifier


def _unit(attr: Attr, name: str) -> str:
    if attr.counts_time:
        return "ns"
    return "cycles" if "cycles" in name else "count"


def _increases(total: Ints, event_id: Ints, owner: Ids) -> Ints:
    order = np.lexsort((owner, event_id))
    same = (np.diff(event_id[order]) == 0) & (np.diff(owner[order]) == 0)
    increase = np.empty_like(total)
    increase[order] = total[order] - np.append(0, total[order][:-1] * same)
    return increase.clip(0)


def _waits(raw: RawSamples, switch_ins: list[SwitchIn]) -> tuple[Ints, Mask]:
    """Per sample, the time until its thread is next seen running, and whether it ever is."""
    tid = np.append(raw.tid, ints(each.tid for each in switch_ins))
    time = np.append(raw.time, ints(each.time for each in switch_ins))
    place = np.append(2 * np.arange(len(raw)) + 1, ints(2 * s.samples_before for s in switch_ins))
    order = np.lexsort((place, tid))
    wait, ended = np.ones(len(tid), np.int64), np.zeros(len(tid), np.bool_)
    wait[order[:-1]] = np.diff(time[order]).clip(1)
    ended[order[:-1]] = np.diff(tid[order]) == 0
    return wait[: len(raw)], ended[: len(raw)]
