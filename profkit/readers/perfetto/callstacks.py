"""The interned stacks, frames and mappings that samples refer to."""

import re
from collections import defaultdict

from profkit.profile.code import (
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
from profkit.profile.columns import Interner
from profkit.readers.format import check_depth
from profkit.readers.perfetto.schema import Message, protos, text
from profkit.readers.perfetto.sequence import Sequence
from profkit.symbols.demangle import demangle


class Callstacks:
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
            check_depth(len(frames))
            path = tuple(self._frame(frame, sequence) for frame in frames)
            sequence.stacks[iid] = self.paths[path or (self._places[None, None, ""],)]
        return sequence.stacks[iid]

    def add_symbols(self, module: Message) -> None:
        """What `traceconv symbolize` appends to a trace."""
        binary = self._binary(text(module.path), _build_id(module.build_id))
        for entry in module.address_symbols:
            self._inlined[binary, entry.address] = tuple(
                Frame(
                    Function(demangle(text(line.function_name)), binary.path),
                    text(line.source_file_name),
                    line.line_number,
                    inlined=depth > 0,
                )
                for depth, line in enumerate(reversed(entry.lines))
            )

    def locations(self) -> list[Location]:
        """Names from the device become recorded symbols, so that an ELF file can do better."""
        locations = []
        symbols: dict[Binary, list[Symbol]] = defaultdict(list)
        for binary, address, name in self._places:
            if binary and address is not None:
                locations.append(
                    Location(binary, address, self._inlined.get((binary, address), ()))
                )
                symbols[binary] += [Symbol(address, 1, name)] if name else []
            else:
                function = Function(demangle(name) or UNKNOWN, binary.path if binary else "")
                locations.append(Location(binary, 0, (Frame(function),), named=bool(name)))
        for binary, found in symbols.items():
            binary.recorded_symbols = SymbolTable(found)
        if self._inlined:
            sizes = [len(place.frames) or 1 for place in locations]
            for path in self.paths:
                check_depth(sum(sizes[place] for place in path))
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
    path = path.replace("\0", "")  # No file system accepts it, even to say that there is no file.
    if path == "/kernel":
        return Binary("[kernel.kallsyms]", "", CodeKind.KERNEL, Addressing.MEMORY)
    if "jit-cache" in path or "jit-zygote-cache" in path:
        return Binary(path, "", CodeKind.JIT, Addressing.MEMORY)
    if path.endswith((".dex", ".vdex", ".jar", ".apk")) and not build_id:
        return Binary(path, "", CodeKind.DEX)
    # Perfetto stores a path as its parts, and so cannot say that `[vdso]` has no slash in front.
    return Binary(re.sub(r"^/(?=\[)", "", path).replace(".apk!lib", ".apk!/lib"), build_id)


def _string(sequence: Sequence, table: str, iid: int) -> bytes:
    entry = sequence.interned.get(table, {}).get(iid)
    return entry.str if entry else b""


def _build_id(value: str | bytes) -> str:
    """Android writes a build id's bytes, and Chromium its hex digits."""
    raw = value.encode() if isinstance(value, str) else value
    return raw.decode().lower() if re.fullmatch(rb"[0-9A-Fa-f]{16,}", raw) else raw.hex()
