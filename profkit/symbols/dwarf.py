"""Inline chains through pyelftools, for hosts without llvm-symbolizer.

Parsing is slow, so only the compilation units that hold a wanted address are read.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from profkit.symbols.elf import open_elf

_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
_SCOPES = (
    *("DW_TAG_namespace", "DW_TAG_module", "DW_TAG_lexical_block", "DW_TAG_try_block"),
    *("DW_TAG_catch_block", "DW_TAG_class_type", "DW_TAG_structure_type", "DW_TAG_union_type"),
    "DW_TAG_enumeration_type",
)
_MAX_NAME_HOPS = 8
_DRIVE = re.compile(rb"[A-Za-z]:[/\\]")


class SourceLine(NamedTuple):
    function: str  # Mangled where DWARF has a linkage name; empty if unknown.
    file: str
    line: int


Chains = dict[int, list[SourceLine]]
"""By address: the real function first, then each call inlined into it."""


def read_chains(path: Path, vaddrs: Collection[int]) -> Chains:
    chains: Chains = {}
    remaining = sorted(vaddrs)
    with open_elf(path) as elf:
        dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        for header in dwarf.iter_CUs():
            unit = _Unit(dwarf, header)
            # Several units can claim one copy of an inline function; the first one owns it.
            if wanted := unit.covered(unit.root, remaining):
                chains |= unit.chains(wanted)
                remaining = [vaddr for vaddr in remaining if vaddr not in chains]
    return chains


class _Unit:
    def __init__(self, dwarf: Any, unit: Any) -> None:
        self._dwarf, self._unit = dwarf, unit
        self.root = unit.get_top_DIE()
        unit.iter_DIE_children = partial(_in_order, unit.iter_DIE_children)

    def covered(self, entry: Any, vaddrs: list[int]) -> list[int]:
        """Which of the sorted addresses lie in an entry's code."""
        inside: set[int] = set()
        for low, high in self._ranges(entry):
            if low:  # The linker leaves discarded functions at address 0.
                inside.update(vaddrs[bisect_left(vaddrs, low) : bisect_left(vaddrs, high)])
        return sorted(inside)

    def chains(self, vaddrs: list[int]) -> Chains:
        nests = self._functions_at(vaddrs)
        positions = self._positions(vaddrs)
        chains = {}
        for vaddr in vaddrs:
            nest = nests.get(vaddr, [])
            if not nest and vaddr not in positions:
                continue
            # A function is at the line that calls the next one; the last is at the address's own.
            places = [*map(self._call_site, nest[1:]), positions.get(vaddr, ("", 0))]
            names = [_name(entry) for entry in nest] or [""]
            chains[vaddr] = [SourceLine(n, *place) for n, place in zip(names, places, strict=True)]
        return chains

    def _functions_at(self, vaddrs: list[int]) -> dict[int, list[Any]]:
        nests: dict[int, list[Any]] = {}
        pending: list[tuple[Any, list[Any]]] = [(self.root, [])]
        seen = set()  # In a damaged file one entry can have many parents.
        while pending:
            scope, outer = pending.pop()
            if scope.offset in seen:
                continue
            seen.add(scope.offset)
            inner_scopes = []
            for entry in scope.iter_children():
                if entry.tag in _SCOPES:
                    inner_scopes.append((entry, outer))
                elif entry.tag in _FUNCTIONS:
                    is_real = entry.tag == "DW_TAG_subprogram"
                    nest = [entry] if is_real else [*outer, entry]
                    inside = self.covered(entry, vaddrs)
                    nests |= dict.fromkeys(inside, nest)
                    # GCC describes a lambda inside the function that defines it.
                    if inside or is_real:
                        inner_scopes.append((entry, nest))
            pending += reversed(inner_scopes)
        return nests

    def _positions(self, vaddrs: list[int]) -> dict[int, tuple[str, int]]:
        positions: dict[int, tuple[str, int]] = {}
        row, discarded = None, False
        for step in self._line_program.get_entries() if self._line_program else ():
            if (state := step.state) is None:
                continue
            if row is None:
                discarded = state.address == 0
            elif not discarded:
                low, high = bisect_left(vaddrs, row.address), bisect_left(vaddrs, state.address)
                for vaddr in vaddrs[low:high]:
                    positions.setdefault(vaddr, (self._files.get(row.file, ""), row.line))
            row = None if state.end_sequence else state
        return positions

    def _call_site(self, entry: Any) -> tuple[str, int]:
        file = self._files.get(_value(entry, "DW_AT_call_file", -1), "")
        return file, _value(entry, "DW_AT_call_line", 0)

    def _ranges(self, entry: Any) -> Iterator[tuple[int, int]]:
        low, high = entry.attributes.get("DW_AT_low_pc"), entry.attributes.get("DW_AT_high_pc")
        if low and high:
            is_address = high.form.startswith("DW_FORM_addr")
            yield low.value, high.value + (0 if is_address else low.value)
        elif "DW_AT_ranges" in entry.attributes and (lists := self._range_lists):
            base = _value(self.root, "DW_AT_low_pc", 0)
            for item in lists.get_range_list_at_offset(_value(entry, "DW_AT_ranges"), self._unit):
                if hasattr(item, "base_address"):
                    base = item.base_address
                else:
                    shift = 0 if item.is_absolute else base
                    yield item.begin_offset + shift, item.end_offset + shift

    @cached_property
    def _range_lists(self) -> Any:
        return self._dwarf.range_lists()

    @cached_property
    def _line_program(self) -> Any:
        return self._dwarf.line_program_for_CU(self._unit)

    @cached_property
    def _files(self) -> dict[int, str]:
        """DWARF 5 counts files and folders from 0; before, 0 meant the unit's own."""
        if not self._line_program:
            return {}
        header = self._line_program.header
        first = 0 if header.version >= 5 else 1
        home = _value(self.root, "DW_AT_comp_dir", b"")
        folders = [b""] * first + list(header.include_directory)
        return {
            number: _joined(home, folders[file.dir_index], file.name)
            for number, file in enumerate(header.file_entry, first)
        }


def _in_order(children: Callable[[Any], Iterator[Any]], parent: Any) -> Iterator[Any]:
    """pyelftools would follow a link to an earlier sibling for ever."""
    previous = parent
    for child in children(parent):
        if child.offset <= previous.offset:
            raise ValueError("its debug entries form a loop")
        yield (previous := child)


def _joined(*parts: bytes) -> str:
    """A path that starts with a drive is absolute too: the file may have been built on Windows."""
    start = max((n for n, part in enumerate(parts) if _DRIVE.match(part)), default=0)
    return posixpath.join(*parts[start:]).decode(errors="replace")


def _value(entry: Any, attribute: str, default: Any = None) -> Any:
    return entry.attributes[attribute].value if attribute in entry.attributes else default


def _name(entry: Any) -> str:
    """The linkage name, else the plain one. Either may sit on the entry that this one refers to."""
    plain = None
    for _ in range(_MAX_NAME_HOPS):
        name = _value(entry, "DW_AT_linkage_name") or _value(entry, "DW_AT_MIPS_linkage_name")
        plain = plain or _value(entry, "DW_AT_name")
        links = [
            a for a in ("DW_AT_abstract_origin", "DW_AT_specification") if a in entry.attributes
        ]
        if name or not links:
            break
        entry = entry.get_DIE_from_attribute(links[0])
    text = name or plain
    return text.decode(errors="replace") if isinstance(text, bytes) else ""
