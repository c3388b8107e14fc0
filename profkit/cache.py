"""Where downloads, builds and exported models are kept between runs."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from profkit.errors import InputError

FETCHED = "fetched"


def folder(kind: str) -> Path:
    root = os.environ.get("PROFKIT_CACHE") or Path.home() / ".cache" / "profkit"
    return Path(root, kind).absolute()


def location(kind: str, key: object) -> Path:
    """`key` holds all that the entry depends on, and has the same repr in every process."""
    return folder(kind) / hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def cached(kind: str, key: object, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`, filled first if it is missing. It appears whole or not at all."""
    entry = location(kind, key)
    if entry.is_dir():
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=entry.parent))
        try:
            fill(draft)
            draft.rename(entry)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        if not entry.is_dir():  # Otherwise another process got there first.
            raise InputError(
                f"cannot write in {entry.parent}: {error.strerror}. Set PROFKIT_CACHE to a folder "
                "that has room."
            ) from error
    return entry
