"""Telling by its shape alone whether a piece of text could be a secret."""

import re

WITHHELD = "withheld"

_NUMBER = r"[-+]?\d{1,7}(\.\d{1,7})?(e[-+]?\d\d?)?"
_PLAIN = re.compile(
    rf"""
    {_NUMBER} ([kmgt]i?b? | [mun]?s | %)?
    | \d{{1,3}} ([-,:\ ]\d{{1,3}})+                # Cores.
    | \d{{1,5}} (x\d{{1,5}})+                      # A shape.
    | 0x[0-9a-f]{{1,4}}                            # A mask.
    | true|false|on|off|yes|no|y|n|all|auto|none|default|
    | {WITHHELD}(:[0-9a-f]{{4}})?
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_PATH = re.compile(r"(?:\.{0,2}|~)/[\w./+-]*+|\.")
_WORD = re.compile(r"[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}")
_CASE_FLIP = re.compile(r"[a-z][A-Z]")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_SHAPE = re.compile(r"(?:\d{1,6}x)+[a-z]{0,4}\d{1,6}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

TOKEN_CANDIDATE = r"[A-Za-z0-9+/_-]{20,}+"
"""Long enough for a key, in hex or in either alphabet of base64."""


def is_plain(value: str) -> bool:
    """Whether a variable's value is a setting or a list of paths, with no room for a secret."""
    if _PLAIN.fullmatch(value):
        return True
    paths = filter(None, value.split(":"))
    return all(_PATH.fullmatch(path) and not is_token(path) for path in paths)


def is_token(text: str) -> bool:
    """Whether it looks drawn at random, unlike `MobileNetV3LargeQuantized` or a path."""
    if not re.fullmatch(TOKEN_CANDIDATE, text) or len(set(text)) < 6:
        return False
    flips = len(_CASE_FLIP.findall(text))
    is_scrambled = flips >= 3 and _share_of_words(text) < 0.5
    has_random_run = any(map(_is_random, _LONG_RUN.findall(text)))
    if "/" not in text:
        return is_scrambled or has_random_run or bool(_UUID.search(text))
    # Folders are often named by hashes and by mktemp, but only base64 is scrambled throughout.
    if len(text) < 32 or re.search("[-_]", text):
        return False
    return is_scrambled or (has_random_run and flips > 0 and _share_of_words(text) < 0.5)


def is_hash(token: str) -> bool:
    """A commit, a build or a file may go by it. So may a key, which nothing can tell."""
    return bool(re.fullmatch(r"((sha256|tree)-)?[0-9a-f-]+", token))


def holds_token(text: str) -> bool:
    return any(map(is_token, re.findall(TOKEN_CANDIDATE, text)))


def _is_random(run: str) -> bool:
    limit = 0.6 if len(run) < 32 else 0.8
    return _share_of_words(run) < limit and not _SHAPE.fullmatch(run)


def _share_of_words(text: str) -> float:
    """Of its characters. No word in a name is as long as a token."""
    return sum(len(word) for word in _WORD.findall(text) if len(word) < 24) / len(text)
