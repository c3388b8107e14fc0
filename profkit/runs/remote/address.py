"""What a URL says about the content behind it."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from profkit.tools.secrets import without_logins

FILE, TREE = "sha256", "tree"

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)  # One letter would be a drive.
_PUBLISHED = re.compile(rf"(.*/({FILE}|{TREE})-([0-9a-f]{{64}}))(?:/+(.*))?", re.DOTALL)
_PINNED = re.compile(r"#sha256=([0-9a-fA-F]{64})$")  # As pip has it.


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """For messages and pages: a password or a signed query must not end up in a CI log."""
    url = re.sub(r"(?<=://)[^/]*@", "", without_logins(url).partition("?")[0])
    return url.partition("#")[0] if is_web(url) and not _PINNED.search(url) else url


class Address(NamedTuple):
    url: str
    name: str  # Of the file, or the path below `tree`.
    sha256: str = ""
    tree: str = ""  # The URL of a published folder's parent.

    @staticmethod
    def parse(text: str) -> "Address":
        pinned = _PINNED.search(text)
        url = text[: pinned.start()] if pinned else text
        path = re.split("[?#]", url)[0] if is_web(url) else url
        decode = unquote if is_web(url) else str
        if published := _PUBLISHED.fullmatch(path.rstrip("/")):
            parent, kind, sha256, name = published.groups()
            return Address(url, decode(name or ""), sha256, parent if kind == TREE else "")
        return Address(url, decode(path.rpartition("/")[2]), pinned[1].lower() if pinned else "")

    def member(self, name: str) -> str:
        """The URL of a file in the tree."""
        return f"{self.tree}/{quote(name, errors='surrogateescape') if is_web(self.url) else name}"
