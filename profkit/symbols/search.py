"""The ELF files in what a user names: a file, an APK, or a folder of either."""

import os
from collections.abc import Iterator
from pathlib import Path

from profkit.errors import InputError
from profkit.symbols.apk import is_apk, libraries
from profkit.symbols.elf import is_elf


def check_symbol_path(path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give an unstripped ELF file, an APK, or a folder of them."
        )
    if not path.is_dir() and not holds_code(path):
        raise InputError(
            f"{path} is not a linked ELF file or an APK. Give the unstripped binary or library."
        )


def holds_code(path: Path) -> bool:
    return is_elf(path) or is_apk(path)


def code_files(path: Path) -> Iterator[Path]:
    """The file itself, or the linked ELF files and the APKs anywhere below a folder."""
    check_symbol_path(path)
    if not path.is_dir():
        yield path
    for folder, _, names in sorted(os.walk(path)):
        yield from filter(holds_code, (Path(folder, name) for name in sorted(names)))


def elf_files(file: Path) -> list[Path]:
    return [library.path for library in libraries(file)] if is_apk(file) else [file]


def lies_in(path: Path, folder: Path) -> bool:
    """False for a link that leads out: a folder from someone else could aim one at any file."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
