"""Keeping passwords, signatures and the values of variables out of what a suite writes."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator

from profkit.runs.remote.address import without_secrets
from profkit.tools.secrets import without_logins

_URL = re.compile(r"\w{0,32}://\S+")
_SHORTEST = 4  # Less is no secret, and would be found in every message.


def without_url_secrets(text: str) -> str:
    """Of each URL in a text. A query may be a signature under any scheme."""
    return _URL.sub(lambda url: without_secrets(url[0]), text)


Public = Annotated[str, AfterValidator(without_url_secrets)]
"""Text that is cleaned when it is set, and when an older result is read."""


class Redactor:
    """Hides a case's secrets in a message, which may quote one apart from its URL or variable."""

    def __init__(self, words: Iterable[str], env: Mapping[str, str], public: Collection[str]):
        found = dict.fromkeys(_in_urls([*words, *env.values()]), "***")
        for name, value in env.items():  # A message may hold one line of several.
            found |= {line.strip(): f"${name}" for line in value.splitlines()}
        self._stand_ins = {
            secret: word
            for secret, word in found.items()
            if len(secret) >= _SHORTEST and secret not in public
        }

    def hidden_in(self, text: str) -> str:
        text = without_url_secrets(text)
        if not self._stand_ins:
            return text
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda secret: self._stand_ins[secret[0]], text)


def _in_urls(words: Iterable[str]) -> Iterator[str]:
    """A URL that was taken for a path has lost a slash."""
    for url in (url for word in words for url in re.findall(r":/+(\S+)", word)):
        login = url.removesuffix(without_logins(f"://{url}")[3:]).removesuffix("@")
        query = url.partition("?")[2].partition("#")[0]
        values = (pair.split("=", 1)[-1] for pair in query.split("&"))
        for secret in (login, login.partition(":")[2], query, *values):
            yield from (secret, unquote(secret))
