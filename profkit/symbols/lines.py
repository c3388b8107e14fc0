"""Files, lines and inlined calls at addresses, from DWARF."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from profkit.ndk import find_in_ndk

SYMBOLIZER_VARIABLE = "PROFKIT_SYMBOLIZER"
_POSITION = re.compile(r"(.*):(\d+):\d+")


class SourceLine(NamedTuple):
    function: str  # Mangled where DWARF has a linkage name; empty if unknown.
    file: str
    line: int


Chains = dict[int, list[SourceLine]]
"""By address: the real function first, then each call inlined into it."""


def source_lines(path: Path, vaddrs: Collection[int]) -> Chains:
    """Addresses that the DWARF does not cover are left out."""
    symbolizer = find_symbolizer()
    chains = _ask_llvm(symbolizer, path, vaddrs) if symbolizer else None
    if chains is None:
        from profkit.symbols.dwarf import read_chains

        chains = read_chains(path, vaddrs)
    return chains


def find_symbolizer() -> str | None:
    """The NDK's comes first because it understands whatever the NDK's compiler writes."""
    if (chosen := os.environ.get(SYMBOLIZER_VARIABLE)) is not None:
        return shutil.which(chosen)
    bundled = find_in_ndk("toolchains/llvm/prebuilt/*/bin/llvm-symbolizer*")
    return str(bundled) if bundled else shutil.which("llvm-symbolizer")


def _ask_llvm(symbolizer: str, path: Path, vaddrs: Collection[int]) -> Chains | None:
    """None if it cannot read the file, as when it is older than the file's compression."""
    ordered = sorted(vaddrs)
    done = subprocess.run(
        [symbolizer, f"--obj={path}", "--inlines", "--functions=linkage", "--no-demangle"],
        input="".join(f"{vaddr:#x}\n" for vaddr in ordered),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"DEBUGINFOD_URLS": "", "LLVM_SYMBOLIZER_OPTS": ""},
        check=False,
    )
    answers = done.stdout.split("\n\n")[:-1]
    if done.returncode or len(answers) != len(ordered):
        return None
    chains = {vaddr: _parse(answer) for vaddr, answer in zip(ordered, answers, strict=True)}
    chains = {vaddr: chain for vaddr, chain in chains.items() if any(c.file for c in chain)}
    return chains if chains or not done.stderr else None


def _parse(answer: str) -> list[SourceLine]:
    """Two lines a frame, innermost first: the function, then `file:line:column`."""
    rows = answer.split("\n")
    chain = []
    for function, position in zip(rows[::2], rows[1::2], strict=False):
        file, line = found.groups() if (found := _POSITION.match(position)) else ("??", "0")
        chain.append(SourceLine(function.replace("??", ""), file.replace("??", ""), int(line)))
    return chain[::-1]
