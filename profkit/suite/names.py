"""The names in a suite file: turning them into ids, and finding the one that was meant."""

import hashlib
import json
import re
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

CASE_ID = r"^[a-z0-9_~-]+(\.[a-z0-9_~-]+){3}$"

_LONGEST = 32
# Windows cannot name a folder `aux.anything`.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def slug(name: str) -> str:
    """Safe in a path, a URL and a shell. A name that had to change gets a hash, to stay unique."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:_LONGEST].strip("-")
    if plain == name and plain and not _RESERVED.fullmatch(plain):
        return plain
    return f"{plain or 'x'}~{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == each or fnmatchcase(name, each) for each in patterns)


def dotted(*keys: str | int) -> str:
    """A key as TOML writes it: `devices."Pixel 4".flags[0]`."""

    def part(key: str | int) -> str:
        if isinstance(key, int):
            return f"[{key}]"
        return f".{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else json.dumps(key)}"

    return "".join(map(part, keys)).removeprefix(".")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The sentences that refuse `name`, and offer the nearest valid one."""
    choices = list(dict.fromkeys(known))
    if nearest := get_close_matches(name[:200], choices, 1, 0.5):
        advice = f"Did you mean {nearest[0]!r}?"
    else:
        advice = f"Choose from {', '.join(choices[:30])}." if choices else "None is declared."
    return f"there is no {kind} {name!r}. {advice}"
