"""The symbol store: a folder of `BUILD_ID/NAME` files that outlive the build tree."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from profkit.errors import InputError
from profkit.symbols.elf import Elf, build_key, is_elf
from profkit.symbols.search import holds_code, lies_in

STORE_VARIABLE = "PROFKIT_STORE"
_BUILD_ID = re.compile(r"([0-9a-f]{2}){4,}")


class Entry(NamedTuple):
    elf: Elf
    size: int
    added: datetime


@dataclass(frozen=True)
class Store:
    root: Path

    @staticmethod
    def at(root: Path | None = None) -> "Store":
        return Store(root or Path(os.environ.get(STORE_VARIABLE) or "symbols"))

    def candidates(self, build_ids: Iterable[str]) -> list[Path]:
        """The folders of these builds, and whatever was copied in by hand."""
        wanted = {build_key(build_id) for build_id in build_ids}
        children = sorted(self.root.iterdir()) if self.root.is_dir() else []
        skipped = {c for c in children if _is_build_folder(c) and build_key(c.name) not in wanted}
        return [c for c in children if c not in skipped and (c.is_dir() or holds_code(c))]

    def add(self, elf: Elf) -> bool:
        """Returns False if the store already has this file, or a better one of its name."""
        if not elf.build_id:
            raise InputError(
                f"{elf.path} has no build id, so nothing could be matched to it. Link it with "
                "-Wl,--build-id."
            )
        target = self.root / elf.build_id / elf.path.name
        if not lies_in(target, self.root):
            raise InputError(f"{target} links out of the store. Delete the link.")
        if target.exists() and Elf.read(target).detail >= elf.detail:
            target.touch()
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = self.root / f".{elf.build_id}.{os.getpid()}.partial"
        try:
            partial.unlink(missing_ok=True)
            shutil.copyfile(elf.path, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        return True

    def entries(self) -> list[Entry]:
        """Newest first. Files that were copied in by hand are not listed, and never pruned."""
        folders = filter(_is_build_folder, self.root.glob("*"))
        entries = [
            Entry(Elf.read(path), stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC))
            for folder in folders
            for path in filter(is_elf, sorted(folder.iterdir()))
            for stat in [path.stat()]
        ]
        return sorted(entries, key=lambda entry: entry.added, reverse=True)

    def stale(self, added_before: datetime, needed: Collection[str]) -> list[Entry]:
        keys = {build_key(build_id) for build_id in needed}
        return [
            entry
            for entry in self.entries()
            if entry.added < added_before and build_key(entry.elf.build_id) not in keys
        ]

    def remove(self, entry: Entry) -> None:
        entry.elf.path.unlink()
        if not any(entry.elf.path.parent.iterdir()):
            entry.elf.path.parent.rmdir()


def _is_build_folder(path: Path) -> bool:
    return bool(_BUILD_ID.fullmatch(path.name)) and path.is_dir() and not path.is_symlink()
