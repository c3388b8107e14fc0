"""Finding, among the user's files, those that belong to a recorded binary."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from profkit.errors import InputError
from profkit.model.code import Binary, CodeKind
from profkit.model.profile import Notice
from profkit.symbols.elf import Detail, Elf, build_key, is_elf, same_build

_SYSTEM_DEBUG_FILES = Path("/usr/lib/debug/.build-id")
_DEBUG_SUFFIXES = (".debug", ".dbg", ".sym", ".stripped", ".unstripped", "_unstripped", "_stripped")
_KERNEL_NAME = "vmlinux"


class Match(NamedTuple):
    files: list[Elf]  # Best symbols first.
    # False for a file that only the capture's own say-so points at. Its names are used, but none
    # of its code or source goes into a page.
    chosen: bool = True


def check_symbol_path(path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Give an unstripped ELF file, or a folder of them."
        )
    if not path.is_dir() and not is_elf(path):
        raise InputError(f"{path} is not a linked ELF file. Give the unstripped binary or library.")


def elf_files(path: Path) -> Iterator[Path]:
    """The file itself, or the linked ELF files anywhere below a folder."""
    check_symbol_path(path)
    if not path.is_dir():
        yield path
    for folder, _, names in sorted(os.walk(path)):
        yield from filter(is_elf, (Path(folder, name) for name in sorted(names)))


class Finder:
    def __init__(
        self,
        given: Sequence[Path] = (),
        stored: Sequence[Path] = (),
        originals: Mapping[str, Path] | None = None,
    ) -> None:
        """`given` and `stored` are files and folders; `originals` are the very files that ran."""
        self.notices: list[Notice] = []
        self._originals = originals or {}
        self._by_id: dict[str, list[Elf]] = defaultdict(list)
        self._by_name: dict[str, list[Elf]] = defaultdict(list)
        self._unused: list[Elf] = []  # Of the files that were named one by one.
        for path in given:
            for elf in filter(None, map(self._read, elf_files(path))):
                self._by_id[elf.build_id and build_key(elf.build_id)].append(elf)
                self._by_name[_stem(elf.path.name)].append(elf)
                self._unused += [elf] if elf.path == path else []
        for path in stored:
            for elf in filter(None, map(self._read, elf_files(path))):
                if elf.build_id:
                    self._by_id[build_key(elf.build_id)].append(elf)

    def find(self, binary: Binary, guess: bool = True) -> Match:
        """`guess` allows whatever is now at the recorded path of a binary without a build id."""
        if binary.kind not in (CodeKind.NATIVE, CodeKind.KERNEL):
            return Match([])
        known = [*binary.files, *filter(None, [self._originals.get(binary.path)])]
        files = [elf for path in known if is_elf(path) and (elf := self._read(path))]
        build_id = binary.build_id or next((elf.build_id for elf in files), "")
        if build_id:
            files += self._by_id[build_key(build_id)] + self._on_host(binary, build_id)
            files += [linked for elf in files for linked in self._linked(elf)]
            files = [elf for elf in files if same_build(elf.build_id, build_id)]
        elif files:
            code = files[0].code()
            files += [elf for elf in self._by_id[""] if elf.code() == code]
            files += [linked for elf in files for linked in self._linked(elf)]
        else:
            return self._by_name_alone(binary, guess)
        self._use(files)
        if all(elf.detail <= Detail.STRIPPED for elf in files):
            self._refuse_namesakes(binary, build_id, files)
        return Match(sorted(dict.fromkeys(files), key=lambda elf: -elf.detail))

    def twins(self, elf: Elf) -> list[Elf]:
        return self._by_id[build_key(elf.build_id)] if elf.build_id else []

    def report_unused(self, unnamed: Binary | None) -> None:
        """`unnamed` is the binary that most needs symbols, and so what the user likely meant."""
        for elf in self._unused:
            message = f"{elf.path} ({_id(elf.build_id)}) matches no sampled binary and is not used."
            if unnamed and unnamed.build_id:
                message += f" {unnamed.name} was recorded with {_id(unnamed.build_id)}."
                message += " Give the unstripped file of that same build."
            self.notices.append(
                Notice("build-id-mismatch" if unnamed else "unused-symbols", message)
            )

    def _by_name_alone(self, binary: Binary, guess: bool) -> Match:
        given = self._namesakes(binary)
        files = given or (self._on_host(binary, "") if guess else [])
        if not files:
            return Match([])
        # Prefer the file whose folders agree best, as in a copy of the device's tree.
        best = max(files, key=lambda elf: (_shared_tail(elf.path, binary.path), elf.detail))
        self._use([best])
        self.notices.append(
            Notice(
                "unverified-symbols",
                f"The capture has no build id for {binary.name}, so {best.path} is matched by name "
                "alone; names are wrong if it is another build. Link with -Wl,--build-id.",
            )
        )
        files = list(dict.fromkeys([best, *self.twins(best), *self._linked(best)]))
        return Match(sorted(files, key=lambda elf: -elf.detail), chosen=bool(given))

    def _refuse_namesakes(self, binary: Binary, build_id: str, matching: list[Elf]) -> None:
        others = [elf for elf in self._namesakes(binary) if elf not in matching]
        self._use(others)
        for elf in others[:3]:
            self.notices.append(
                Notice(
                    "build-id-mismatch",
                    f"{elf.path} ({_id(elf.build_id)}) is not used: {binary.name} was recorded "
                    f"with {_id(build_id)}. Give the unstripped file of that same build.",
                )
            )

    def _namesakes(self, binary: Binary) -> list[Elf]:
        is_image = binary.kind is CodeKind.KERNEL and binary.path.startswith("[")
        return self._by_name[_KERNEL_NAME if is_image else _stem(binary.name)]

    def _on_host(self, binary: Binary, build_id: str) -> list[Elf]:
        """Where a local recording's files still are, and where distributions put debug files."""
        paths = (
            [Path(binary.path)] if binary.path.startswith("/") and binary.path[1:2] != "/" else []
        )
        if build_id:
            paths.append(_SYSTEM_DEBUG_FILES / build_id[:2] / f"{build_id[2:]}.debug")
        return list(filter(None, map(self._read, filter(is_elf, paths))))

    def _linked(self, elf: Elf) -> list[Elf]:
        name = Path(elf.debug_link).name
        paths = [elf.path.parent / folder / name for folder in ("", ".debug") if name]
        linked = filter(None, (self._read(path) for path in paths if is_elf(path)))
        return [other for other in linked if other.build_id == elf.build_id]

    def _read(self, path: Path) -> Elf | None:
        try:
            return Elf.read(path)
        except InputError as error:
            self.notices.append(Notice("damaged-symbols", str(error)))
            return None

    def _use(self, files: list[Elf]) -> None:
        self._unused = [elf for elf in self._unused if elf not in files]


def _stem(name: str) -> str:
    return next((name.removesuffix(s) for s in _DEBUG_SUFFIXES if name.endswith(s)), name)


def _shared_tail(path: Path, recorded: str) -> int:
    pairs = zip(reversed(path.parts), reversed(recorded.split("/")), strict=False)
    return next((n for n, (ours, theirs) in enumerate(pairs) if ours != theirs), len(path.parts))


def _id(build_id: str) -> str:
    return f"build id {build_id}" if build_id else "no build id"
