"""Listings of a profile's hot functions, from the ELF files and sources on this host."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.analysis.names import short_name
from profkit.errors import InputError
from profkit.profile.code import Binary
from profkit.profile.columns import Interner, sum_by
from profkit.profile.listing import Instruction, Listing, SourceFile
from profkit.profile.profile import Profile
from profkit.readers.logs.fields import listed
from profkit.symbols.access import Access
from profkit.symbols.demangle import demangle
from profkit.symbols.disassembly import THUMB, can_disassemble, disassemble
from profkit.symbols.dwarf import Chains
from profkit.symbols.elf import Detail, Elf
from profkit.symbols.functions import Functions
from profkit.symbols.lines import source_lines
from profkit.symbols.source import excerpt, locate

MAX_LISTINGS = 24
MIN_SHARE = 0.002
MAX_INSTRUCTIONS = 3_000
"""A longer function is cut down to the stretches around its hottest instructions."""

_STRETCH = 50
_MAX_FUNCTION_BYTES = 1 << 20
_DIRECT_BRANCH = re.compile(r"(?:call|jmp|blx?|b|b\.w) #?(0x[0-9a-f]+)")


@dataclass
class _Hot:
    """A real function, with the share of the samples at each address in it."""

    binary: Binary
    name: str
    shares: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def share(self) -> float:
        return sum(self.shares.values())

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.binary.path


def make_listings(
    analysis: Analysis, access: Access, saved: Sequence[Listing] = ()
) -> list[Listing]:
    """A function whose binary has no file on this host gets none, unless one was saved.

    One made now replaces a saved one, unless it has less source.
    """
    profile = analysis.profile
    hot = _hot_functions(profile, access)[:MAX_LISTINGS]
    made: dict[tuple[str, str], Listing] = {}
    unread: dict[tuple[str, str], str] = {}
    for binary in dict.fromkeys(function.binary for function in hot):
        try:
            own = [function for function in hot if function.binary is binary]
            for listing, withheld in _list(binary, own, access):
                made[listing.function, listing.binary] = listing
                unread[listing.function, listing.binary] = withheld
        except InputError as error:
            profile.warn("damaged-symbols", str(error))
    both = [*saved, *(made[each.key] for each in hot if each.key in made)]
    both.sort(key=lambda listing: sum(len(file.lines) for file in listing.files))
    best = {(listing.function, listing.binary): listing for listing in both}

    unlisted = (access.withheld.get(each.binary) for each in hot if each.key not in best)
    if binaries := _some(unlisted):
        profile.warn(
            "source-withheld",
            f"The code of {binaries} is left out of the page, since only the recording "
            "points at it. To show it, give that file with --symbols.",
        )
    if sources := _some(path for key, path in unread.items() if best[key] is made[key]):
        profile.warn(
            "source-withheld",
            f"The source in {sources} is left out of the page, since only a binary points "
            "at it. To show it, name its folder or one above it with `--source-map DIR=DIR`.",
        )
    return list(best.values())


def _some(paths: Iterable[Path | str | None]) -> str:
    return listed(map(str, dict.fromkeys(filter(None, paths))), most=1)


def _hot_functions(profile: Profile, access: Access) -> list[_Hot]:
    """By self weight in any event, with inlined code counted where it was inlined."""
    share = np.zeros(len(profile.locations))
    for event in profile.events:
        weight = event.weight
        if event.measured is not None and event.measured.any():
            weight = weight * event.measured  # A long model load must not crowd out the kernels.
        weights = sum_by(profile.stacks.frame[event.stack], weight, len(share))
        share = np.maximum(share, weights / max(weights.sum(), 1))
    functions: dict[tuple[Binary, str], _Hot] = {}
    for number in np.flatnonzero(share).tolist():
        place = profile.locations[number]
        on_host = place.binary and (place.binary.files or place.binary in access.withheld)
        if place.binary and on_host and place.vaddr is not None:
            key = place.binary, place.frames[0].function.name
            functions.setdefault(key, _Hot(*key)).shares[place.vaddr] += share[number]
    hot = [function for function in functions.values() if function.share >= MIN_SHARE]
    return sorted(hot, key=lambda function: -function.share)


def _list(binary: Binary, hot: list[_Hot], access: Access) -> Iterator[tuple[Listing, str]]:
    """Each comes with the path of the function's own source if that is here, and was withheld."""
    files = [Elf.read(path) for path in binary.files]
    elf = next((elf for elf in files if elf.has_code and can_disassemble(elf.abi)), None)
    if elf is None:
        return
    functions = Functions(binary.files)
    bodies = {function.name: _instructions(elf, functions, function) for function in hot}
    addresses = {instruction.address for body in bodies.values() for instruction in body}
    chains = source_lines(files[0].path, addresses) if files[0].detail is Detail.DWARF else {}
    built = files[0].path.stat().st_mtime
    for name, body in bodies.items():
        body, lines = _with_lines(body, chains)
        sources, withheld = [], ""
        for path, numbers in lines.items():
            file = locate(path, access.source_map)
            if file and access.allows(files[0].path, file):
                sources.append(excerpt(path, file, numbers, built))
            else:
                withheld = path if file and not sources else withheld
                sources.append(SourceFile(path))
        if body:
            yield Listing(name, binary.path, tuple(body), tuple(sources)), withheld


def _instructions(elf: Elf, functions: Functions, hot: _Hot) -> list[Instruction]:
    """One name can cover several symbols: clones, and static functions of different files."""
    sampled = sorted(hot.shares)
    found: dict[int, Instruction] = {}
    for symbol in sorted(set(filter(None, map(functions.bounds, sampled)))):
        abi = THUMB if elf.abi == "armeabi-v7a" and functions.is_thumb(symbol) else elf.abi
        code = elf.bytes_at(symbol.start, min(symbol.size, _MAX_FUNCTION_BYTES))
        found |= {each.address: each for each in disassemble(abi, code, symbol.start, sampled)}
    body = _hottest_stretches(sorted(found.values()), hot)
    return [_with_target(instruction, functions) for instruction in body]


def _hottest_stretches(body: list[Instruction], hot: _Hot) -> list[Instruction]:
    if len(body) <= MAX_INSTRUCTIONS:
        return body
    stretches = [body[start : start + _STRETCH] for start in range(0, len(body), _STRETCH)]
    stretches.sort(key=lambda part: -sum(hot.shares.get(each.address, 0) for each in part))
    return sorted(each for part in stretches[: MAX_INSTRUCTIONS // _STRETCH] for each in part)


def _with_target(instruction: Instruction, functions: Functions) -> Instruction:
    """Names the function that a call or tail call goes to."""
    if branch := _DIRECT_BRANCH.fullmatch(instruction.text):
        target = functions.named(address := int(branch[1], 16))
        if target and target.start == address:
            return instruction._replace(text=f"{branch[0]} <{short_name(demangle(target.name))}>")
    return instruction


def _with_lines(
    body: list[Instruction], chains: Chains
) -> tuple[list[Instruction], dict[str, set[int]]]:
    """Also returns the line numbers in each file. Instructions index the files in that order."""
    files = Interner[str]()
    numbers: dict[str, set[int]] = defaultdict(set)
    placed = []
    for instruction in body:
        chain = [call for call in chains.get(instruction.address, ()) if call.file and call.line]
        for call in chain:
            numbers[call.file].add(call.line)
        placed.append(instruction._replace(lines=tuple((files[c.file], c.line) for c in chain)))
    return placed, numbers
