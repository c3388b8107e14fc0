"""Stack samples, from traced_perf and from Chromium's own sampler."""

import re
from array import array
from collections import defaultdict

import numpy as np

from profkit.errors import InputError
from profkit.model.code import (
    UNKNOWN,
    Addressing,
    Binary,
    CodeKind,
    Frame,
    Function,
    Location,
    Symbol,
    SymbolTable,
)
from profkit.model.columns import Interner, ids
from profkit.model.profile import Profile
from profkit.model.stacks import StackTable
from profkit.model.timeline import Event
from profkit.readers.format import MAX_STACK_DEPTH
from profkit.readers.perfetto.clocks import MONOTONIC, Clocks
from profkit.readers.perfetto.schema import Message, protos, text
from profkit.readers.perfetto.sequence import Sequence
from profkit.readers.tracks import Threads


class Samples:
    def __init__(self) -> None:
        self._code = _Code()
        self._threads = Interner[tuple[int, int]]()
        # By event name and unit: time, clock, stack, thread, weight and core, row after row.
        self._rows: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))
        self._lost = self._badly_unwound = 0

    def add(self, sample: Message, time: int, clock: int, sequence: Sequence) -> None:
        self._lost += sample.kernel_records_lost
        if sample.HasField("sample_skipped_reason"):
            self._lost += sample.sample_skipped_reason != sample.PROFILER_SKIP_NOT_IN_SCOPE
        elif sample.HasField("tid") or sample.HasField("callstack_iid"):
            self._badly_unwound += sample.unwind_error > protos.Profiling.UNWIND_ERROR_NONE
            name, unit, weight = _timebase(sequence.defaults.perf_sample_defaults.timebase)
            stack = self._code.stack(sample.callstack_iid, sequence)
            thread = self._threads[sample.pid, sample.tid]
            self._rows[name, unit].extend((time, clock, stack, thread, weight, sample.cpu))

    def add_streamed(self, samples: Message, sequence: Sequence) -> None:
        thread = self._threads[sequence.pid, sequence.tid]
        for iid, delta in zip(samples.callstack_iid, samples.timestamp_delta_us, strict=True):
            sequence.legacy_time_us += delta
            time, stack = sequence.legacy_time_us * 1000, self._code.stack(iid, sequence)
            self._rows["samples", "count"].extend((time, MONOTONIC, stack, thread, 1, -1))

    def add_symbols(self, module: Message) -> None:
        self._code.add_symbols(module)

    def fill(self, profile: Profile, threads: Threads, clocks: Clocks) -> None:
        if self._rows:
            profile.locations = self._code.locations()
            profile.stacks, stack_of_path = StackTable.from_lists(list(self._code.paths))
        thread_number = ids(threads.number(pid, tid) for pid, tid in self._threads)
        for (name, unit), rows in self._rows.items():
            time, clock, path, thread, weight, cpu = np.array(rows).reshape(-1, 6).T
            profile.events.append(
                Event(
                    name,
                    unit,
                    stack_of_path[path],
                    thread_number[thread],
                    weight.copy(),
                    clocks.to_boottime(time, clock),
                    cpu.astype(np.int32) if cpu.min() >= 0 else None,
                )
            )
        if self._lost:
            profile.warn(
                "lost-samples",
                f"Samples that the profiler dropped: {self._lost:,}. "
                "Lower the frequency, or raise `ring_buffer_pages`.",
            )
        if self._badly_unwound:
            profile.warn(
                "truncated-stacks",
                f"Stacks that could not be unwound to their root: {self._badly_unwound:,}. "
                "Build with unwind tables, and do not strip them.",
            )


def _timebase(timebase: Message) -> tuple[str, str, int]:
    """An event's name, its unit, and the weight of one sample.

    A sample's own count is no use: it covers the whole core, other processes included.
    """
    counter = protos.PerfEvents.Counter.Name(timebase.counter) if timebase.counter else ""
    name = counter[3:].lower().replace("_", "-")
    is_time = name.endswith("-clock")
    unit = "ns" if is_time else "cycles" if name == "cpu-cycles" else "count"
    name = text(timebase.name or timebase.tracepoint.name) or name
    if timebase.period:
        return name or "events", unit, timebase.period
    if timebase.frequency and is_time:
        return name, unit, 10**9 // timebase.frequency
    return f"{name} samples".lstrip(), "count", 1


class _Code:
    """Turns each writer's interned stacks into paths of locations."""

    def __init__(self) -> None:
        self.paths = Interner[tuple[int, ...]]()
        self._binaries: dict[tuple[str, str], Binary] = {}
        # A binary, an address in it if there is one, and the name that the device found.
        self._places = Interner[tuple[Binary | None, int | None, str]]()
        self._inlined: dict[tuple[Binary, int], tuple[Frame, ...]] = {}

    def stack(self, iid: int, sequence: Sequence) -> int:
        if iid not in sequence.stacks:
            stack = sequence.interned.get("callstacks", {}).get(iid)
            frames = stack.frame_ids if stack else ()  # Root first.
            if len(frames) > MAX_STACK_DEPTH:
                raise InputError(f"a stack is deeper than the limit of {MAX_STACK_DEPTH} frames.")
            path = tuple(self._frame(frame, sequence) for frame in frames)
            sequence.stacks[iid] = self.paths[path or (self._places[None, None, ""],)]
        return sequence.stacks[iid]

    def add_symbols(self, module: Message) -> None:
        """What `traceconv symbolize` appends to a trace."""
        binary = self._binary(text(module.path), _build_id(module.build_id))
        for entry in module.address_symbols:
            self._inlined[binary, entry.address] = tuple(
                Frame(
                    Function(_demangled(text(line.function_name)), binary.path),
                    text(line.source_file_name),
                    line.line_number,
                    inlined=depth > 0,
                )
                for depth, line in enumerate(reversed(entry.lines))
            )

    def locations(self) -> list[Location]:
        """Names from the device become recorded symbols, so that a host's ELF file can do better."""
        locations = []
        symbols: dict[Binary, list[Symbol]] = defaultdict(list)
        for binary, address, name in self._places:
            if binary and address is not None:
                locations.append(
                    Location(binary, address, self._inlined.get((binary, address), ()))
                )
                symbols[binary] += [Symbol(address, 1, name)] if name else []
            else:
                function = Function(_demangled(name) or UNKNOWN, binary.path if binary else "")
                locations.append(Location(binary, 0, (Frame(function),), named=bool(name)))
        for binary, found in symbols.items():
            binary.recorded_symbols = SymbolTable(found)
        return locations

    def _frame(self, iid: int, sequence: Sequence) -> int:
        if iid not in sequence.frames:
            frame = sequence.interned.get("frames", {}).get(iid, protos.Frame())
            binary = None
            if mapping := sequence.interned.get("mappings", {}).get(frame.mapping_id):
                parts = (_string(sequence, "mapping_paths", n) for n in mapping.path_string_ids)
                build_id = _build_id(_string(sequence, "build_ids", mapping.build_id))
                binary = self._binary(text(b"/" + b"/".join(parts)), build_id)
            name = text(_string(sequence, "function_names", frame.function_name_id))
            # `rel_pc` is a virtual address, and a caller's already lies inside the call.
            sequence.frames[iid] = self._places[binary, frame.rel_pc or None, name]
        return sequence.frames[iid]

    def _binary(self, path: str, build_id: str) -> Binary:
        if (path, build_id) not in self._binaries:
            self._binaries[path, build_id] = _new_binary(path, build_id)
        return self._binaries[path, build_id]


def _new_binary(path: str, build_id: str) -> Binary:
    if path == "/kernel":
        return Binary("[kernel.kallsyms]", "", CodeKind.KERNEL, Addressing.MEMORY)
    if "jit-cache" in path or "jit-zygote-cache" in path:
        return Binary(path, "", CodeKind.JIT, Addressing.MEMORY)
    if path.endswith((".dex", ".vdex", ".jar", ".apk")):
        return Binary(path, build_id, CodeKind.DEX if not build_id else CodeKind.NATIVE)
    # Perfetto stores a path as its parts, and so cannot say that `[vdso]` has no slash in front.
    return Binary(re.sub(r"^/(?=\[)", "", path).replace(".apk!lib", ".apk!/lib"), build_id)


def _string(sequence: Sequence, table: str, iid: int) -> bytes:
    entry = sequence.interned.get(table, {}).get(iid)
    return entry.str if entry else b""


def _build_id(value: str | bytes) -> str:
    """Android writes a build id's bytes, and Chromium its hex digits."""
    raw = value.encode() if isinstance(value, str) else value
    return raw.decode().lower() if re.fullmatch(rb"[0-9A-Fa-f]{16,}", raw) else raw.hex()


def _demangled(name: str) -> str:
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name
