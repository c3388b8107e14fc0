"""The list of a published folder's files. It may come from a stranger."""

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from profkit.errors import InputError

FORMAT_VERSION = 1
MAX_FILES = 200_000
MAX_LIST_BYTES = 64 << 20
MAX_BYTES = 32 << 30
"""For one file, and for what is fetched of one folder."""

_SHA256 = re.compile(r"[0-9a-f]{64}")
# Other separators, drives, and the names of devices, which every folder seems to hold.
_NOT_ON_WINDOWS = re.compile(
    r"[\\:]|(^|/)(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *($|[./])", re.IGNORECASE
)


class Entry(NamedTuple):
    name: str  # Starts with the folder's own name, and has `/` on every system.
    size: int
    sha256: str


def is_safe(name: str) -> bool:
    """Whether a path stays below the folder that it is joined to."""
    if os.name == "nt" and _NOT_ON_WINDOWS.search(name):
        return False
    return "\0" not in name and all(part.strip(". ") for part in name.split("/"))


def encode(entries: Sequence[Entry]) -> bytes:
    """Equal folders give equal bytes."""
    data = json.dumps({"format": FORMAT_VERSION, "files": sorted(entries)}).encode()
    if len(entries) > MAX_FILES or len(data) > MAX_LIST_BYTES:
        raise InputError(f"the folder is past the limit of {MAX_FILES} files. Publish its parts.")
    return data


def decode(data: bytes, url: str) -> list[Entry]:
    try:
        fields = json.loads(data)
        if fields["format"] != FORMAT_VERSION:
            raise InputError(f"{url} was published in a newer format. Upgrade profkit.")
        if len(fields["files"]) > MAX_FILES:
            raise InputError(f"{url} is past the limit of {MAX_FILES} files.")
        entries = [Entry(*row) for row in fields["files"]]
        if not all(map(_is_sound, entries)):
            raise ValueError("a file is not a name, a size and a hash")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"the list of files of {url} is damaged ({error}).") from error
    for entry in entries:
        if not is_safe(entry.name):
            raise InputError(f"{url} lists {entry.name!r}, which is not a path inside the folder.")
    return entries


def _is_sound(entry: Entry) -> bool:
    is_typed = list(map(type, entry)) == [str, int, str]
    return is_typed and entry.size >= 0 and bool(_SHA256.fullmatch(entry.sha256))
