"""Uploading a file or a folder under its content hash."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from profkit.errors import InputError
from profkit.runs.remote import tree
from profkit.runs.remote.address import FILE, TREE, is_url, is_web, without_secrets
from profkit.runs.remote.selection import files_in
from profkit.runs.remote.storage import explained, filesystem, in_parallel
from profkit.tools.files import file_hash
from profkit.tools.progress import Progress

Prepare = Callable[[dict[str, Path]], dict[str, Path]]
"""Given the file for each published name, gives those to upload in their place."""

_SILENT = Progress()


def publish(
    path: Path, base_url: str, progress: Progress = _SILENT, prepare: Prepare = dict
) -> str:
    """Returns the URL that `fetch` takes. What is already there is not sent again.

    This is the transfer alone. What may hold a run goes through `measure.publishing`.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name.
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"cannot publish {path}: there is no such file or folder.")
    base_url = check_destination(base_url)
    found = files_in(path, progress) if path.is_dir() else [path]
    files = prepare({file.relative_to(path.parent).as_posix(): file for file in found})
    entries = [tree.Entry(name, x.stat().st_size, file_hash(x)) for name, x in files.items()]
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
            _upload(system, files[entry.name], f"{parent}/{entry.name}", entry.size)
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


def _upload(system: Any, source: Path, target: str, size: int) -> None:
    with suppress(OSError):  # It is missing, or the credentials may only write.
        if system.size(target) == size:
            return
    if not system.async_impl:  # Those are object stores, where this would create a bucket.
        system.makedirs(target.rpartition("/")[0], exist_ok=True)
    system.put_file(str(source), target)
