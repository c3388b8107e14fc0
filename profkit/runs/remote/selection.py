"""Which of a folder's files are published."""

import os
import re
from pathlib import Path

from profkit.tools.progress import Progress

# PEM, also inside a service account's JSON; and PuTTY's format.
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----[\r\n\\]|PuTTY-User-Key-File-\d:"
)
_LARGEST_KEY_FILE = 64 << 10


def files_in(folder: Path, progress: Progress) -> list[Path]:
    """What is left out is noted. Whoever means to publish such a file can name it."""
    files, inside = [], folder.resolve()
    for parent, folders, names in os.walk(folder):
        for name in sorted([*folders, *names]):
            if reason := _why_not(path := Path(parent, name), inside):
                progress.note(f"{path} {reason}, and is left out")
                if name in folders:
                    folders.remove(name)
            elif name not in folders:
                files.append(path)
        folders.sort()
    return files


def _why_not(path: Path, inside: Path) -> str:
    if path.name.startswith("."):
        return "is hidden"
    if path.is_dir() and not path.is_symlink():
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return "is a git repository" if is_bare else ""
    # A stranger's run could aim a link at a private file.
    if not (path.is_file() and path.resolve().is_relative_to(inside)):
        return f"is not a file inside {inside.name}"
    if any(part.startswith(".") for part in path.resolve().relative_to(inside).parts):
        return "links to a hidden file"
    if path.stat().st_size <= _LARGEST_KEY_FILE and _PRIVATE_KEY.search(path.read_bytes()):
        return "holds a private key"
    return ""
