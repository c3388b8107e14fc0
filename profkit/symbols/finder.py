"""Finding, among the user's files, those that belong to a recorded binary."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from profkit.errors import InputError
from profkit.profile.code import Addressing, Binary, CodeKind
from profkit.profile.profile import Notice
from profkit.symbols.apk import Library, is_apk, libraries, origin
from profkit.symbols.elf import Detail, Elf, build_key, is_elf, same_build
from profkit.symbols.search import code_files, elf_files, lies_in

_SYSTEM_FOLDERS = (Path("/usr"), Path("/lib"), Path("/lib64"), Path("/bin"))
_SYSTEM_DEBUG_FILES = Path("/usr/lib/debug/.build-id")
_DEBUG_SUFFIXES = (".debug", ".dbg", ".sym", ".stripped", ".unstripped", "_unstripped", "_stripped")
_KERNEL_NAME = "vmlinux"
_INSTALLED_ABIS = {"arm64": "arm64-v8a", "arm": "armeabi-v7a"}  # Android extracts to lib/arm64/.


class Finder:
    def __init__(
        self,
        given: Sequence[Path] = (),
        stored: Sequence[Path] = (),
        originals: Mapping[str, Path] | None = None,
        mentioned: Iterable[str] = (),
    ) -> None:
        """`given` and `stored` are files and folders. `mentioned` are host paths in a saved run.

        `originals` are the very files that ran, and are there only for a recording just made.
        """
        self.notices: list[Notice] = []
        # A file of each binary that got its names from none that was chosen.
        self.withheld: dict[Binary, Path] = {}
        self._just_recorded = originals is not None
        self._originals = originals or {}
        self._by_id: dict[str, list[Elf]] = defaultdict(list)
        self._by_name: dict[str, list[Elf]] = defaultdict(list)
        self._chosen: set[Path] = set()
        self._apks: list[Path] = []
        self._unused: dict[Path, list[Elf]] = {}  # Of the files that were named one by one.
        for path in [*filter(is_apk, self._originals.values()), *given]:
            files = self._add(path)
            for elf in filter(self.is_chosen, files):
                self._by_name[_stem(elf.path.name)].append(elf)
            if path in given and not path.is_dir() and files:
                self._unused[path] = files
        for path in stored:
            self._add(path)
        self._index([elf for elf in self._at(mentioned) if elf.build_id])

    def find(self, binary: Binary, guess: bool = True) -> list[Elf]:
        """Best symbols first. `guess` allows a file at the recorded path, without a build id."""
        if binary.kind not in (CodeKind.NATIVE, CodeKind.KERNEL):
            return []
        known = [*binary.files, *filter(None, [self._originals.get(binary.path)])]
        self._chosen.update(known)
        files = [elf for path in known if is_elf(path) and (elf := self._read(path))]
        build_id = binary.build_id or next((elf.build_id for elf in files), "")
        if build_id:
            debug_file = _SYSTEM_DEBUG_FILES / build_id[:2] / f"{build_id[2:]}.debug"
            files += self._by_id[build_key(build_id)] + self._at([binary.path, str(debug_file)])
            files = [elf for elf in files if same_build(elf.build_id, build_id)]
        elif files:
            code = files[0].code()
            files += [elf for elf in self._by_id[""] if elf.code() == code]
        else:
            return self._by_name_alone(binary, guess)
        files += [linked for elf in files for linked in self._linked(elf)]
        self._use(files)
        if all(elf.detail <= Detail.STRIPPED for elf in files):
            self._refuse_namesakes(binary, build_id, files)
        return _best_first(files)

    def is_chosen(self, elf: Elf) -> bool:
        """False for a file that only the say-so of a capture or a saved run points at."""
        return self._just_recorded or elf.path in self._chosen

    def libraries_in(self, binary: Binary, offsets: Collection[int]) -> Sequence[Library]:
        """For a mapping that the recorder knew only as an offset in an APK."""
        is_bare = binary.path.endswith(".apk") and binary.addressing is Addressing.FILE_OFFSET

        def covered(apk: Path) -> int:
            return sum(at in library.offsets for library in libraries(apk) for at in offsets)

        apk = max(self._apks, key=covered, default=None) if is_bare else None
        if apk is None or not covered(apk):
            return []
        self._warn(
            "unverified-symbols",
            f"The capture does not say which libraries of {binary.name} ran, so they are taken "
            f"from {apk} by offset; names are wrong if it is another build.",
        )
        return libraries(apk)

    def with_same_build_id(self, elf: Elf) -> list[Elf]:
        return self._by_id[build_key(elf.build_id)] if elf.build_id else []

    def report_unused(self, unnamed: Binary | None) -> None:
        """`unnamed` is the binary that most needs symbols, and so what the user likely meant."""
        for path, files in self._unused.items():
            subject = path if is_apk(path) else f"{path} ({_id(files[0].build_id)})"
            message = f"{subject} matches no sampled binary and is not used."
            if unnamed and unnamed.build_id:
                message += f" {unnamed.name} was recorded with {_id(unnamed.build_id)}."
                message += " Give the unstripped file of that same build."
            self._warn("build-id-mismatch" if unnamed else "unused-symbols", message)

    def _add(self, path: Path) -> list[Elf]:
        found = []
        for file in code_files(path):
            try:
                files = list(filter(None, map(self._read, elf_files(file))))
            except InputError as error:
                self._warn("damaged-symbols", str(error))
                continue
            found += files
            if lies_in(file, path):
                self._chosen.update(elf.path for elf in files)
                self._apks += [file] if is_apk(file) else []
        self._index(found)
        return found

    def _index(self, files: list[Elf]) -> None:
        for elf in files:
            self._by_id[elf.build_id and build_key(elf.build_id)].append(elf)

    def _by_name_alone(self, binary: Binary, guess: bool) -> list[Elf]:
        files = self._namesakes(binary)
        if guess and not files:
            # With no id to show that its author has the file, a capture could get any file's names.
            files = [e for e in self._at([binary.path]) if self.is_chosen(e) or _is_system(e.path)]
        if not files:
            return []
        # Prefer the file whose folders agree best, as in a copy of the device's tree.
        best = max(files, key=lambda elf: (_shared_tail(origin(elf.path), binary.path), elf.detail))
        files = [best, *self.with_same_build_id(best), *self._linked(best)]
        self._use(files)
        if self._just_recorded and str(best.path) == binary.path:  # It is the file that ran.
            return _best_first(files)
        self._warn(
            "unverified-symbols",
            f"The capture has no build id for {binary.name}, so {origin(best.path)} is matched "
            "by name alone; names are wrong if it is another build. Link with -Wl,--build-id.",
        )
        return _best_first(files)

    def _refuse_namesakes(self, binary: Binary, build_id: str, matching: list[Elf]) -> None:
        others = [elf for elf in self._namesakes(binary) if elf not in matching]
        self._use(others)
        # An APK has each library once for each CPU.
        others = [elf for elf in others if all(elf.abi == each.abi for each in matching)]
        for elf in others[:3]:
            self._warn(
                "build-id-mismatch",
                f"{origin(elf.path)} ({_id(elf.build_id)}) is not used: {binary.name} was "
                f"recorded with {_id(build_id)}. Give the unstripped file of that same build.",
            )

    def _namesakes(self, binary: Binary) -> list[Elf]:
        is_image = binary.kind is CodeKind.KERNEL and binary.path.startswith("[")
        return self._by_name[_KERNEL_NAME if is_image else _stem(binary.name)]

    def _at(self, paths: Iterable[str]) -> list[Elf]:
        """On Windows a path that starts with two slashes would reach another machine."""
        local = (Path(path) for path in paths if not path.replace("\\", "/").startswith("//"))
        files = (path for path in local if path.is_absolute() and is_elf(path))
        return list(filter(None, map(self._read, files)))

    def _linked(self, elf: Elf) -> list[Elf]:
        name, checksum = elf.debug_link
        paths = [elf.path.parent / folder / name for folder in ("", ".debug") if name]
        beside = (path for path in paths if is_elf(path) and lies_in(path, elf.path.parent))
        linked = [
            other
            for other in filter(None, map(self._read, beside))
            if other.build_id == elf.build_id
            and (elf.build_id or zlib.crc32(other.path.read_bytes()) == checksum)
        ]
        self._chosen.update(other.path for other in linked if self.is_chosen(elf))
        return linked

    def _read(self, path: Path) -> Elf | None:
        try:
            return Elf.read(path)
        except InputError as error:
            self._warn("damaged-symbols", str(error))
            return None

    def _warn(self, code: str, message: str) -> None:
        self.notices.append(Notice(code, message))

    def _use(self, files: list[Elf]) -> None:
        used = set(files)
        self._unused = {path: own for path, own in self._unused.items() if used.isdisjoint(own)}


def _best_first(files: list[Elf]) -> list[Elf]:
    return sorted(dict.fromkeys(files), key=lambda elf: -elf.detail)


def _is_system(path: Path) -> bool:
    return any(lies_in(path, folder) for folder in _SYSTEM_FOLDERS)


def _stem(name: str) -> str:
    return next((name.removesuffix(s) for s in _DEBUG_SUFFIXES if name.endswith(s)), name)


def _shared_tail(path: Path, recorded: str) -> int:
    parts = [_INSTALLED_ABIS.get(part, part) for part in path.parts]
    wanted = [_INSTALLED_ABIS.get(part, part) for part in recorded.split("/")]
    pairs = zip(reversed(parts), reversed(wanted), strict=False)
    return next((n for n, (ours, theirs) in enumerate(pairs) if ours != theirs), len(path.parts))


def _id(build_id: str) -> str:
    return f"build id {build_id}" if build_id else "no build id"
