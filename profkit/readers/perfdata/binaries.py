"""What an address in a mapping means: which binary, and where in it."""

import re
from collections.abc import Callable
from functools import cached_property

from profkit.profile.code import UNKNOWN, Addressing, Binary, CodeKind, Location, SymbolTable
from profkit.profile.columns import Interner
from profkit.readers.perfdata.features import Features, FileType, RecordedFile, kallsyms_symbols
from profkit.readers.perfdata.processes import Processes
from profkit.readers.perfdata.sideband import Mapping, Sideband

KERNEL = "[kernel.kallsyms]"
_PAGE = 4096
_ANONYMOUS = re.compile(r"//anon|\[anon[:\]]|\[heap\]|\[stack|\[unknown\]|/dev/zero|/anon_hugepage")
_JIT_CACHES = {"_jit_app_cache": "[JIT app cache]", "_jit_zygote_cache": "[JIT zygote cache]"}


class Binaries:
    """Turns addresses into numbered Locations."""

    def __init__(self, features: Features, sideband: Sideband) -> None:
        self._features, self._sideband = features, sideband
        self._binaries: dict[tuple[str, str], Binary] = {}
        self._unmapped = Binary(UNKNOWN, kind=CodeKind.UNMAPPED, addressing=Addressing.MEMORY)
        self._numbers = Interner[tuple[Binary, int]]()

    def locations(self) -> list[Location]:
        return [Location(binary, address) for binary, address in self._numbers]

    def user(self, mapping: Mapping | None, ip: int) -> int:
        if mapping is None:
            return self._numbers[self._unmapped, ip]
        binary = self._binary(mapping)
        if binary.addressing is Addressing.MEMORY:
            return self._numbers[binary, ip]
        address = ip - mapping.start
        file = self._features.files.get(mapping.path)
        if binary.addressing is Addressing.FILE_OFFSET or not file or file.type == FileType.DEX:
            address += mapping.offset
        elif file.min_vaddr_offset is None:  # Old files assume one executable mapping.
            address += file.min_vaddr
        else:
            address += mapping.offset - file.min_vaddr_offset + file.min_vaddr
        return self._numbers[binary, address % 2**64]

    def kernel(self, mapping: Mapping | None, ip: int) -> int:
        if mapping is None:
            return self._numbers[self._unmapped, ip]
        file = self._features.files.get(mapping.path)
        if file and file.type == FileType.KERNEL_MODULE:
            module = self._binary(mapping)
            address = ip - mapping.start - (file.min_vaddr_offset or 0) + file.min_vaddr
            if module.recorded_symbols.find(address):
                return self._numbers[module, address]
        return self._numbers[self._kernel, ip]  # kallsyms lists the modules' symbols too.

    def by_path(self, processes: Processes) -> Callable[[str, int], int]:
        """Locates frames as `perf script` prints them: by path, at a file offset."""
        mappings = {m.path: m for history in processes.mappings.values() for _, m in history}

        def locate(path: str, address: int) -> int:
            if path in mappings:
                return self._numbers[self._binary(mappings[path]), address]
            return self._numbers[self._kernel if address >> 63 else self._unmapped, address]

        return locate

    def symbol_map(self, pid: int) -> list[Mapping]:
        """A `perf-PID.map` has no mmap record: it maps the pages that its symbols cover."""
        file = self._features.files.get(f"perf-{pid}.map")
        if file is None:
            return []
        pages = {(s.start // _PAGE, -(-(s.start + s.size) // _PAGE)) for s in file.symbols}
        return [Mapping(a * _PAGE, (b - a) * _PAGE, 0, file.path) for a, b in sorted(pages)]

    @cached_property
    def _kernel(self) -> Binary:
        file = self._features.files.get(KERNEL)
        symbols = [*kallsyms_symbols(self._sideband.kallsyms), *(file.symbols if file else ())]
        image = (m for m in self._sideband.kernel_mappings if m.path.startswith(KERNEL))
        mapping = next(image, Mapping(0, 0, 0, KERNEL))
        return Binary(
            KERNEL,
            mapping.build_id or self._features.build_ids.get(KERNEL, ""),
            CodeKind.KERNEL,
            Addressing.MEMORY,
            mapping.start,
            SymbolTable(symbols),
        )

    def _binary(self, mapping: Mapping) -> Binary:
        key = mapping.path, mapping.build_id
        if key not in self._binaries:
            file = self._features.files.get(mapping.path)
            cache = (name for part, name in _JIT_CACHES.items() if part in mapping.path)
            self._binaries[key] = Binary(
                next(cache, mapping.path),
                mapping.build_id or self._features.build_ids.get(mapping.path, ""),
                *_nature(mapping, file),
                mapping.offset,
                SymbolTable(file.symbols if file else ()),
            )
        binary = self._binaries[key]
        binary.mapped_at = min(binary.mapped_at, mapping.offset)
        return binary


def _nature(mapping: Mapping, file: RecordedFile | None) -> tuple[CodeKind, Addressing]:
    if file and file.type == FileType.DEX:
        return CodeKind.DEX, Addressing.VIRTUAL
    if file and file.type == FileType.KERNEL_MODULE:
        return CodeKind.KERNEL, Addressing.VIRTUAL
    if file and file.type == FileType.SYMBOL_MAP:
        return CodeKind.NATIVE, Addressing.MEMORY
    # Before there was a cache file, each JIT method had a temporary file of its own.
    if mapping.jit or "/TemporaryFile" in mapping.path:
        return CodeKind.JIT, Addressing.MEMORY if mapping.jit else Addressing.VIRTUAL
    if _ANONYMOUS.match(mapping.path):
        return CodeKind.UNMAPPED, Addressing.MEMORY
    # simpleperf writes an empty entry for a file that it could not open.
    if file and (file.symbols or file.min_vaddr or file.min_vaddr_offset is not None):
        return CodeKind.NATIVE, Addressing.VIRTUAL
    return CodeKind.NATIVE, Addressing.FILE_OFFSET
