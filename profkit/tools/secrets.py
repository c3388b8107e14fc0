"""Withholding what could be a secret from a command, its environment and its labels.

A value gives way to a marker such as `withheld:3f9a`. Its 16 bits of digest tell two settings
apart, and are far too few to give the value back. Withholding twice changes nothing more.
"""

import hashlib
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from profkit.tools.secret_shapes import TOKEN_CANDIDATE, WITHHELD, is_hash, is_plain, is_token

_DIGEST_ROUNDS = 30_000  # Slow, against a search of likely passwords.
_MAX_DIGESTS = 64  # So a stranger's manifest cannot take minutes to open.

# The first kind of user info is a password with an unescaped `/`, `?` or `#`.
_URL = (
    r"://(?P<user>[^/\s:@\[]{0,256}+:(?!\d++(?![\w@]))[^\s@]{0,1024}+@(?:[^/?#\s]{0,1024}@)?"
    r"|[^/?#\s]{0,1024}@)?"
    r"""(?P<place>(?:(?!,\w{1,16}://)[^\s?#'"])*+)(?P<query>(?:(?!,\w{1,16}://)[^\s'"])*+)"""
)
_NAME = r"[A-Za-z_]\w{0,127}+"
# Inside a flag only capitals make a name: `--env=KEY=x` sets a variable, `--input=f32=x` does not.
_ASSIGNMENT = (
    rf"""(?P<name>(?<![^\s;&|("']){_NAME}|(?<=[=,])[A-Z_][A-Z0-9_]{{1,127}}+)="""
    r"""(?P<value>(?:'[^']*+'|"[^"]*+"|\\.|[^\s;&|)'"\\])*+)"""
)
# A short password has the shape of any setting, so outside a variable only a name gives it away.
_CREDENTIAL = r"(?i:pass(word|wd|phrase)|secret|token|(api|access|secret)[_-]?key|auth(orization)?)"
_CREDENTIAL_FLAG = re.compile(rf"--?([\w-]*[_-])?{_CREDENTIAL}")
# As in a header, in JSON, or in `db.password=x`.
_FIELD = (
    rf"""(?P<field>(?<![A-Za-z]){_CREDENTIAL}["']?[:=] ?["']?((Bearer|Basic) )?)"""
    r"""(?P<content>[^\s"',}]++)"""
)
_IN_WORD = re.compile(rf"{_ASSIGNMENT}|{_URL}|{_FIELD}|(?P<token>{TOKEN_CANDIDATE})")
_LOGIN_FLAGS = ("-u", "--user")
_RUNS_SCRIPT = re.compile(r"-[a-z]{0,4}c")
_SUBSTITUTION = re.compile(r"""\$\(.*|"?\$\{?[A-Za-z_0-9]\w{0,31}\}?"?""")
_FILE_SUFFIX = re.compile(r"(\.[a-z]\w{0,7})+(?![\w-])")
_PIN = re.compile(r"#sha256=[0-9a-fA-F]{64}$")
_SMALL_PARAMETER = re.compile(r"[a-z_]{1,20}=(\d{1,3}|true|false)")


class Secrets:
    """Each method returns its text fit to be stored, and remembers what it took out."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        self.variables: set[tuple[str, str]] = set()
        self.in_urls: set[str] = set()
        self._digested: set[tuple[str, str]] = set()

    @staticmethod
    def of(command: Sequence[str], env: Mapping[str, str]) -> "Secrets":
        secrets = Secrets()
        secrets.command(command)
        for name, value in env.items():
            secrets.variable(name, value)
        return secrets

    def variable(self, name: str, value: str) -> str:
        if is_plain(value):
            return value
        self.variables.add((name, value))
        # Without its signature, a URL gets the same digest in every run.
        return self._marker(name, self.urls(value))

    def command(self, words: Sequence[str]) -> list[str]:
        return [self._word(*pair) for pair in zip(words, ["", *words], strict=False)]

    def command_line(self, line: str) -> str:
        """For a command that `shlex.join` has joined."""
        with suppress(ValueError):
            words = shlex.split(line)
            return line if (kept := self.command(words)) == words else shlex.join(kept)
        return self._word(line, "-c")

    def label(self, text: str) -> str:
        """A label is meant to be read, and may well name a commit or a build by its hash."""
        return re.sub(TOKEN_CANDIDATE, self._unless_hash, self.urls(text))

    def urls(self, text: str) -> str:
        return re.sub(_URL, self._url, text)

    def _word(self, word: str, previous: str) -> str:
        name, equals, value = word.partition("=")
        if equals and _CREDENTIAL_FLAG.fullmatch(name):
            return f"{name}={self.variable(name, value)}"
        if _CREDENTIAL_FLAG.fullmatch(previous) and not word.startswith("-"):
            return self.variable(previous, word)
        if previous in _LOGIN_FLAGS and re.fullmatch(r"[^:/\s]+:[^/].*", word):
            user, _, password = word.partition(":")
            return f"{user}:{self.variable(previous, password)}"
        is_variable = equals and re.fullmatch(_NAME, name) and not is_token(name)
        if is_variable and not (_RUNS_SCRIPT.fullmatch(previous) and " " in word):
            return f"{name}={self.variable(name, value)}"
        return _IN_WORD.sub(self._part, word)

    def _part(self, found: re.Match[str]) -> str:
        if token := found["token"]:
            is_pin = found.string.endswith("sha256=", 0, found.start())
            is_file = "/" not in token and _FILE_SUFFIX.match(found.string, found.end())
            return token if is_pin or is_file or not is_token(token) else self._marker("", token)
        if field := found["field"]:
            is_reference = _SUBSTITUTION.fullmatch(content := found["content"])
            return field + (content if is_reference else self.variable(field, content))
        if not (name := found["name"]):
            return self._url(found)
        if is_token(name):  # The `=` is base64's padding.
            return self._marker("", found[0])
        value = found["value"]
        if _SUBSTITUTION.fullmatch(value):
            return found[0]
        with suppress(ValueError):
            value = " ".join(shlex.split(value))
        return found[0] if is_plain(value) else f"{name}={self.variable(name, value)}"

    def _url(self, found: re.Match[str]) -> str:
        """No digest here: a signature changes from run to run, and the case does not."""
        user, query = found["user"] or "", found["query"]
        pin = "".join(_PIN.findall(query))
        parameters = list(filter(None, re.split("[?&#]", query.removesuffix(pin))))
        kept = dict.fromkeys(p if _SMALL_PARAMETER.fullmatch(p) else WITHHELD for p in parameters)
        hidden = [user[:-1].split(":", 1)[-1], *(p.split("=", 1)[-1] for p in parameters)]
        self.in_urls |= {form(text) for text in hidden for form in (str, unquote)} - {WITHHELD}
        place = re.sub(r"[A-Za-z0-9+_-]{20,}+(?!\.)", self._unless_hash, found["place"])
        query = f"?{'&'.join(kept)}" if kept else ""
        return f"://{f'{WITHHELD}@' if user else ''}{place}{query}{pin}"

    def _unless_hash(self, found: re.Match[str]) -> str:
        is_secret = is_token(found[0]) and not is_hash(found[0])
        return self._marker("", found[0]) if is_secret else found[0]

    def _marker(self, name: str, value: str) -> str:
        self.values.add(value)
        if len(self._digested) < _MAX_DIGESTS:
            self._digested.add((name, value))
        return f"{WITHHELD}:{_digest(name, value)}" if (name, value) in self._digested else WITHHELD


def without_logins(text: str) -> str:
    return re.sub(_URL, r"://\g<place>\g<query>", text)


@lru_cache(maxsize=4096)
def _digest(name: str, value: str) -> str:
    secret, salt = (text.encode(errors="surrogatepass") for text in (value, f"profkit {name}"))
    return hashlib.pbkdf2_hmac("sha256", secret, salt, _DIGEST_ROUNDS, 2).hex()
