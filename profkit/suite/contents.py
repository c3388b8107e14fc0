"""The files that a command rests on, and their hashes."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from profkit.capture.libraries import needed_libraries
from profkit.errors import InputError
from profkit.symbols.elf import is_elf
from profkit.tools.files import file_hash

_LOADED = re.compile(rb"^\s*(?:\S+ => )?(.*/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)


def hashes(paths: Iterable[Path]) -> dict[str, str]:
    """Of each file, and of every file below each folder."""
    return {str(file): _hash(file) for file in files_below(paths)}


def files_below(paths: Iterable[Path], above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, but not round in a loop."""
    for path in paths:
        if path.is_file():
            yield path
        elif path.is_dir() and (real := path.resolve()) not in above:
            yield from files_below(sorted(path.iterdir()), above | {real})


def existing(paths: Sequence[Path]) -> Sequence[Path]:
    for path in (path for path in paths if not path.exists()):
        raise InputError(f"{path} does not exist.")
    return paths


def named_files(words: Iterable[str]) -> list[Path]:
    """Those that a word, a flag's value or an item of a list names."""
    pieces = (
        x for word in words for x in (word, word.partition("=")[2], *re.split("[=,@:]", word))
    )
    names = map(os.path.expanduser, pieces)
    return list(map(Path, filter(os.path.isfile, names)))  # Unlike Path's, it never raises.


def pushed_libraries(files: Iterable[Path], hints: Sequence[Path]) -> list[Path]:
    """What goes to a phone along with these files."""
    return [x for file in filter(is_elf, files) for x in needed_libraries(file, hints).values()]


def loaded_libraries(files: Iterable[Path], env: Mapping[str, str]) -> list[Path]:
    """What this machine's loader gives these files. It alone knows its cache and its order."""
    programs = list(filter(is_elf, files))
    found = pushed_libraries(programs, [])
    if programs and (ldd := shutil.which("ldd")):
        command = [ldd, *(str(program.absolute()) for program in programs)]
        listing = subprocess.run(command, env={**os.environ, **env}, capture_output=True).stdout
        found += [Path(os.fsdecode(name)) for name in _LOADED.findall(listing)]
    return found


def readable_hashes(names: Iterable[str]) -> dict[str, str]:
    """For the names in a profile or a result, which need not be files."""
    found = {}
    for name in filter(os.path.isfile, names):
        with suppress(OSError):
            found[name] = _hash(Path(name))
    return found


def _hash(file: Path) -> str:
    status = file.stat()
    return _hash_once(file, status.st_ino, status.st_size, status.st_ctime_ns)


@cache
def _hash_once(file: Path, *version: int) -> str:
    """Many cases share a model, but a compile step may rewrite any file."""
    return file_hash(file)
