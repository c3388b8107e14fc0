"""Files, lines and inlined calls at addresses, from DWARF."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from functools import cache
from pathlib import Path

from profkit.symbols.dwarf import Chains, SourceLine, read_chains
from profkit.tools.ndk import find_in_ndk

SYMBOLIZER_VARIABLE = "PROFKIT_SYMBOLIZER"
_POSITION = re.compile(r"(.*):(\d+):\d+")


def source_lines(path: Path, vaddrs: Collection[int]) -> Chains:
    """Addresses that the DWARF does not cover are left out."""
    symbolizer = find_symbolizer()
    chains = _ask_llvm(symbolizer, path, vaddrs) if symbolizer else None
    return read_chains(path, vaddrs) if chains is None else chains


def find_symbolizer() -> str | None:
    """The NDK's comes first because it understands whatever the NDK's compiler writes."""
    if (chosen := os.environ.get(SYMBOLIZER_VARIABLE)) is not None:
        return shutil.which(chosen)
    bundled = find_in_ndk("toolchains/llvm/prebuilt/*/bin/llvm-symbolizer*")
    found = bundled or shutil.which("llvm-symbolizer")
    # Windows also looks in the working folder, which may be someone else's run.
    return str(found) if found and (bundled or Path(found).is_absolute()) else None


def _ask_llvm(symbolizer: str, path: Path, vaddrs: Collection[int]) -> Chains | None:
    """None if it cannot read the file, as when it is older than the file's compression."""
    ordered = sorted(vaddrs)
    # Without a package of split DWARF it would open each .dwo file, at any path that it is told.
    package = path.with_name(f"{path.name}.dwp")
    files = f"--obj={path}", f"--dwp={package if package.is_file() else path}"
    done = subprocess.run(
        [symbolizer, *files, "--inlines", "--functions=linkage", "--no-demangle"],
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
    frame, chains = cache(_frame), {}
    for vaddr, answer in zip(ordered, answers, strict=True):
        rows = answer.split("\n")  # Two a frame, innermost first.
        chain = list(map(frame, rows[-2::-2], rows[::-2]))
        if len(chain) > 1 or (chain and chain[0].file):
            chains[vaddr] = chain
    return chains if chains or not done.stderr else None


def _frame(function: str, position: str) -> SourceLine:
    file, line = found.groups() if (found := _POSITION.match(position)) else ("", "0")
    return SourceLine("" if function == "??" else function, "" if file == "??" else file, int(line))
