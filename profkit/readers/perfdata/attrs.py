"""`perf_event_attr`: what an event counts, and which fields its records carry."""

import struct
from dataclasses import dataclass, field
from enum import IntFlag

MIN_ATTR_SIZE = 64


class Field(IntFlag):
    """The `sample_type` bits."""

    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    IDENTIFIER = 1 << 16


class Read(IntFlag):
    """The `read_format` bits."""

    TIME_ENABLED = 1 << 0
    TIME_RUNNING = 1 << 1
    ID = 1 << 2
    GROUP = 1 << 3
    LOST = 1 << 4


# The one-word fields that open a sample, and those that close every other record.
_LEADING = "IDENTIFIER IP TID TIME ADDR ID STREAM_ID CPU PERIOD"
_TRAILING = "TID TIME ID STREAM_ID CPU IDENTIFIER"

_INHERIT, _EXCLUDE_USER, _EXCLUDE_KERNEL, _FREQUENCY = 1 << 1, 1 << 4, 1 << 5, 1 << 10
_SAMPLE_ID_ALL, _USE_CLOCK_ID = 1 << 18, 1 << 25
_BRANCH_HW_INDEX = 1 << 17
_CLOCKS = {0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime"}

HARDWARE, SOFTWARE, TRACEPOINT, CACHE = range(4)

# Indexed by `config`, and spelled as simpleperf does.
HARDWARE_EVENTS = (
    *("cpu-cycles", "instructions", "cache-references", "cache-misses", "branch-instructions"),
    *("branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend"),
)
_SOFTWARE_EVENTS = (
    *("cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations"),
    *("minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"),
)
_CACHES = ("L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node")
_ACCESSES = (
    ("loads", "load-misses"),
    ("stores", "store-misses"),
    ("prefetches", "prefetch-misses"),
)
STANDARD_EVENTS = {
    **{(HARDWARE, config): name for config, name in enumerate(HARDWARE_EVENTS)},
    **{(SOFTWARE, config): name for config, name in enumerate(_SOFTWARE_EVENTS)},
    **{
        (CACHE, cache | access << 8 | result << 16): f"{cache_name}-{suffix}"
        for cache, cache_name in enumerate(_CACHES)
        for access, suffixes in enumerate(_ACCESSES)
        for result, suffix in enumerate(suffixes)
    },
}


@dataclass(eq=False)
class Attr:
    type: int
    config: int
    period: int
    fields: Field
    read_format: Read
    flags: int
    branch_flags: int
    user_registers: int
    clock_id: int
    raw: bytes
    ids: list[int] = field(default_factory=list)

    @staticmethod
    def parse(data: bytes) -> "Attr":
        # The struct has grown over the years; fields that an older writer lacks are zero.
        values = struct.unpack_from("<I4xQQQQQ24xQQ4xi", data.ljust(96, b"\0"))
        kind, config, period, fields, read, flags, branches, registers, clock = values
        return Attr(
            kind, config, period, Field(fields), Read(read), flags, branches, registers, clock, data
        )

    @property
    def key(self) -> tuple[int, int]:
        return self.type, self.config

    @property
    def fixed_weight(self) -> int:
        """The weight of a sample that has no PERIOD field."""
        if not self.flags & _FREQUENCY:
            return max(self.period, 1)
        return 10**9 // max(self.period, 1) if self.counts_time else 1

    @property
    def counts_time(self) -> bool:
        return self.type == SOFTWARE and self.config in (0, 1)

    @property
    def inherited(self) -> bool:
        return bool(self.flags & _INHERIT)

    @property
    def clock(self) -> str:
        return _CLOCKS.get(self.clock_id, "") if self.flags & _USE_CLOCK_ID else ""

    @property
    def modifier(self) -> str:
        excluded = self.flags & (_EXCLUDE_USER | _EXCLUDE_KERNEL)
        return {_EXCLUDE_KERNEL: ":u", _EXCLUDE_USER: ":k"}.get(excluded, "")

    @property
    def branch_header_size(self) -> int:
        return 16 if self.branch_flags & _BRANCH_HW_INDEX else 8

    def leading_fields(self) -> list[Field]:
        return self._present(_LEADING)

    def trailing_fields(self) -> list[Field]:
        return self._present(_TRAILING) if self.flags & _SAMPLE_ID_ALL else []

    def _present(self, names: str) -> list[Field]:
        return [Field[name] for name in names.split() if Field[name] in self.fields]
