"""Uploading a file or a folder under its content hash."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from profkit.errors import InputError
from profkit.progress import Progress
from profkit.runs.remote import tree
from profkit.runs.remote.address import FILE, TREE, is_url, is_web, without_secrets
from profkit.runs.remote.storage import explained, file_hash, filesystem, in_parallel

_SILENT = Progress()


def publish(path: Path, base_url: str, progress: Progress = _SILENT) -> str:
    """Returns the URL that `fetch` takes. What is already there is not sent again."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name.
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"cannot publish {path}: there is no such file or folder.")
    base_url = check_destination(base_url)
    files = _files_in(path, progress) if path.is_dir() else [path]
    entries = [
        tree.Entry(file.relative_to(path.parent).as_posix(), file.stat().st_size, file_hash(file))
        for file in files
    ]
    if not entries:
        raise InputError(f"cannot publish {path}: it holds no files.")
    for entry in entries:
        if not tree.is_safe(entry.name) or "::" in entry.name:
            raise InputError(f"cannot publish {entry.name}: a URL cannot name it. Rename it.")
    listing = tree.encode(entries) if path.is_dir() else None
    key = f"{TREE}-{hashlib.sha256(listing).hexdigest()}" if listing else f"{FILE}-{entries[0][2]}"

    with explained("publish to", base_url):
        system, parent = filesystem(f"{base_url}/{key}")

        def upload(entry: tree.Entry) -> None:
            _upload(system, path.parent / entry.name, f"{parent}/{entry.name}", entry.size)
            progress.advance(entry.size)

        progress.step(f"Publishing {path.name}", sum(entry.size for entry in entries))
        in_parallel(upload, entries)
        if listing:  # Last, so that a folder is there whole or not at all.
            system.pipe_file(f"{parent}.json", listing)
    return f"{base_url}/{key}/{path.name}"


def check_destination(base_url: str) -> str:
    """Refuses what can be refused before any work is done. A folder becomes a file:// URL."""
    if is_web(base_url) or not base_url:
        raise InputError(
            f"cannot publish to {without_secrets(base_url)!r}. Give a folder, s3://BUCKET/PREFIX "
            "or another URL that fsspec can write to; a web server is only read."
        )
    url = base_url if is_url(base_url) else f"file://{Path(base_url).absolute().as_posix()}"
    with explained("publish to", url):
        filesystem(url)
    return url.rstrip("/")


def _files_in(folder: Path, progress: Progress) -> Iterator[Path]:
    """A link out of the folder is left out: a stranger's run could aim one at a private file."""
    inside = folder.resolve()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.resolve().is_relative_to(inside):
            yield path
        elif path.is_symlink() or not path.is_dir():
            progress.note(f"{path} is not a file inside {folder.name}, and is left out")


def _upload(system: Any, source: Path, target: str, size: int) -> None:
    with suppress(OSError):  # It is missing, or the credentials may only write.
        if system.size(target) == size:
            return
    if not system.async_impl:  # Those are object stores, where this would create a bucket.
        system.makedirs(target.rpartition("/")[0], exist_ok=True)
    system.put_file(str(source), target)
