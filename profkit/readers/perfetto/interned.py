"""Pruning the stacks that a profiler interns for all processes together, with their libraries."""

from collections import defaultdict
from functools import partial

from profkit.readers.perfetto.ownership import Ownership
from profkit.readers.perfetto.schema import Message, keep_only

_DEVICE_TABLES = {"kernel_symbols", "gpu_counter_descriptors", "gpu_specifications"}
# The table that each field of an entry refers to.
_LINKS = {
    "callstacks": {"frame_ids": "frames"},
    "frames": {
        "mapping_id": "mappings",
        "function_name_id": "function_names",
        "source_path_iid": "source_paths",
    },
    "mappings": {"build_id": "build_ids", "path_string_ids": "mapping_paths"},
}

_Key = tuple[int, str, int]  # Sequence, table and id.


class InternedStacks:
    """Give it every packet with `learn`, then `settle` it, and only then `narrow`."""

    def __init__(self) -> None:
        self._sampled: dict[int, set[_Key]] = defaultdict(set)  # By pid.
        self._references: dict[_Key, set[_Key]] = defaultdict(set)
        self._needed: set[_Key] = set()

    def learn(self, packet: Message) -> None:
        sequence = packet.trusted_packet_sequence_id
        if packet.HasField("perf_sample"):
            sample = packet.perf_sample
            self._sampled[sample.pid].add((sequence, "callstacks", sample.callstack_iid))
        for dump in packet.profile_packet.process_dumps:
            stacks = ((sequence, "callstacks", each.callstack_id) for each in dump.samples)
            self._sampled[dump.pid].update(stacks)
        for table, links in _LINKS.items() if packet.HasField("interned_data") else ():
            for entry in getattr(packet.interned_data, table):
                for field, target in links.items():
                    value = getattr(entry, field)
                    self._references[sequence, table, entry.iid].update(
                        (sequence, target, iid)
                        for iid in ([value] if isinstance(value, int) else value)
                    )

    def settle(self, own: Ownership) -> None:
        wanted = {key for pid in own.tids for key in self._sampled.get(pid, ())}
        while wanted:
            self._needed |= wanted
            wanted = {target for key in wanted for target in self._references.get(key, ())}

    def narrow(self, interned: Message, sequence: int) -> None:
        for table, entries in interned.ListFields():
            if table.name not in _DEVICE_TABLES:
                keep_only(entries, partial(self._is_needed, sequence, table.name))

    def _is_needed(self, sequence: int, table: str, entry: Message) -> bool:
        return (sequence, table, getattr(entry, "iid", -1)) in self._needed
