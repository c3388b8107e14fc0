"""Finding withheld values again where a benchmark has echoed them.

A match is overwritten with as many stars, so that tables, JSON and binary formats keep their form.
"""

import re
from collections.abc import Iterator, Mapping
from mmap import mmap
from typing import NamedTuple

from profkit.tools.secret_shapes import TOKEN_CANDIDATE, holds_token, is_hash, is_plain, is_token
from profkit.tools.secrets import Secrets

Data = bytes | bytearray | mmap
Stretch = tuple[int, int]

_SHORTEST = 6  # A shorter value would match ordinary words and figures.
_LONGEST, _MAX_MASKS = 8192, 1024
_FIGURE = re.compile(r"[-+\d.,e ]{1,19}")
_IN_PATH = re.compile(rb"""(?:^|[\s"'=])/(?:[\w./+-]*)\Z""")
_ORDINARY = re.compile(r"[A-Za-z_-]{0,15}|.{0,7}")
# JSON and Markdown may put a backslash before any punctuation.
_IN_URL = rb"""(?:[^\x00-\x20"'<>,\\%s]|\\[^A-Za-z0-9\x00-\x20"\\%s])"""
_URL_USER = rb":\\?/\\?/(%s{1,1024}+)\\?@" % (_IN_URL % (b"/@", b"/@"))
_URL_QUERY = rb":\\?/\\?/%s{1,1024}+\\?[?#](?!sha256=)(%s++)" % (
    _IN_URL % (b"?#", b"?#"),
    _IN_URL % (b"", b""),
)


class Mask(NamedTuple):
    pattern: re.Pattern[bytes]  # Its one group is what to hide.
    certain: bool  # It cannot be the name of a result, or anything else that is needed.
    in_binary: bool = False
    ordinary: bool = False  # It is a word that any text might hold.

    def find(self, data: Data) -> Iterator[Stretch]:
        for found in self.pattern.finditer(data):
            before = data[max(found.start() - 256, 0) : found.start()]
            after = data[found.end() : found.end() + 1]
            is_whole = self.certain or not (before[-1:].isalnum() or after.isalnum())
            # A folder may be named after a variable, and the paths of libraries are needed.
            if is_whole and not _IN_PATH.search(before):
                yield found.span(1)


def masks_for(secrets: Secrets, inherited: Mapping[str, str] | None = None) -> list[Mask]:
    """`inherited` is the environment that the benchmark had without being given it."""
    others = {(name, value) for name, value in (inherited or {}).items() if not is_plain(value)}
    variables = secrets.variables | others
    values = secrets.values | secrets.in_urls | {value for _, value in secrets.variables}
    values |= {value for _, value in others if not _ORDINARY.fullmatch(value)}
    masks = [Mask(re.compile(pattern), True) for pattern in (_URL_USER, _URL_QUERY)]
    for value in sorted(values, key=lambda value: (-len(value), value))[:_MAX_MASKS]:
        if len(value) >= _SHORTEST and not _FIGURE.fullmatch(value):
            certain, ordinary = holds_token(value), bool(_ORDINARY.fullmatch(value))
            in_binary = certain or (value in secrets.in_urls and not ordinary)
            masks.append(Mask(re.compile(b"(%s)" % _escaped(value)), certain, in_binary, ordinary))
    for name, value in sorted(variables)[:_MAX_MASKS]:
        masks.append(Mask(re.compile(b"%s=(%s)" % (_escaped(name), _escaped(value))), False))
    return masks


def masks_for_any_token(data: Data) -> list[Mask]:
    """For when the withheld values themselves are no longer known. Hashes stay."""
    secrets = Secrets()
    words = {word.decode() for word in re.findall(TOKEN_CANDIDATE.encode(), data)}
    secrets.values |= {w for w in words if len(w) <= 512 and is_token(w) and not is_hash(w)}
    return masks_for(secrets)


def masked(data: bytes, masks: list[Mask]) -> bytes:
    result = bytearray(data)
    for start, end in [stretch for mask in masks for stretch in mask.find(data)]:
        result[start:end] = b"*" * (end - start)
    return bytes(result)


def masked_text(text: str, masks: list[Mask]) -> str:
    return masked(text.encode(errors="surrogatepass"), masks).decode(errors="surrogatepass")


def _escaped(text: str) -> bytes:
    """The first character is left bare, which lets `re` skip ahead to it."""
    text = text[:_LONGEST]
    try:
        data = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        data = text.encode(errors="surrogatepass")

    def spellings(found: re.Match[bytes]) -> bytes:
        if found[0] == b"\n":
            return rb"(?:\r?\n|\\n)"
        return rb"\\?" * bool(found.start() or found[0] in b'"\\') + re.escape(found[0])

    return re.sub(rb"[^A-Za-z0-9]", spellings, data)
