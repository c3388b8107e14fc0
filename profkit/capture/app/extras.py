"""An activity's typed extras, in the words of `am start`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from profkit.errors import InputError

_INTEGER = r"-?\d+"
_DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# By the letter after `--e`. A further `a` makes an array of them, and `al` a list.
_TYPES = {
    "s": ("text", r"(?s).*"),
    "u": ("a URI", r".+"),
    "z": ("true or false", r"true|false|[01]"),
    "i": ("a whole number", _INTEGER),
    "l": ("a whole number", _INTEGER),
    "f": ("a number", _DECIMAL),
    "d": ("a number", _DECIMAL),
}
_FLAG = re.compile(r"--e([suzilfd]|[silfd]al?)")


class Extra(NamedTuple):
    flag: str
    key: str
    # The value in pieces, each of which may name a file: an array's items, or the flags in a text.
    parts: Sequence[str]

    @property
    def words(self) -> list[str]:
        return [self.flag, self.key, ("," if "a" in self.flag else " ").join(self.parts)]


def parse_extras(words: Sequence[str]) -> tuple[list[Extra], list[str]]:
    """The extras, and the words that are none."""
    extras, others = [], []
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            others.append(word)
        elif not _FLAG.fullmatch(word):
            raise InputError(
                f"{word} is no extra. Use --es, --ei, --el, --ef, --ed, --ez, --eu or an array "
                "such as --esa, each with a name and a value. profkit's own options go before them."
            )
        elif (key := next(remaining, None)) is None or (value := next(remaining, None)) is None:
            raise InputError(f"{word} needs a name and a value.")
        else:
            extras.append(_checked(word, key, value))
    return extras, others


def _checked(flag: str, key: str, value: str) -> Extra:
    """`am` would answer a wrong value with a Java stack trace."""
    items = value.split(",") if "a" in flag else [value]
    wanted, pattern = _TYPES[flag[3]]
    for item in items:
        if not re.fullmatch(pattern, item):
            raise InputError(f"{flag} {key} takes {wanted}, and {item!r} is not that.")
    return Extra(flag, key, re.split(r" (?=-)", value) if flag == "--es" else items)
