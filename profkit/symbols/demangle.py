"""Readable C++ and Rust names."""

import re
from functools import lru_cache
from itertools import islice

import pycxxfilt

_LINKER_PREFIX = "__dl_"  # Android's dynamic linker prefixes all its own symbols.
_MAX_MANGLED_LENGTH = 16_384
_MAX_RETRIES = 64
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?= \(|$)")
_RUST_ESCAPE = re.compile(r"\$(?:u([0-9a-f]{2})|(SP|BP|RF|LT|GT|LP|RP|C))\$")
_RUST_ESCAPES = dict(zip(("SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"), "@*&<>(),", strict=True))


@lru_cache(maxsize=1 << 16)
def demangle(symbol: str) -> str:
    if symbol.startswith(_LINKER_PREFIX):
        return "[linker]" + _demangled(symbol.removeprefix(_LINKER_PREFIX))
    return _demangled(symbol)


def _demangled(symbol: str) -> str:
    mangled, at, suffix = symbol.partition("@")
    # The demangler also accepts bare types, and would turn a function called `f` into `float`.
    if not mangled.startswith(("_Z", "_R")) or len(mangled) > _MAX_MANGLED_LENGTH:
        return symbol
    name = _attempt(mangled) or _without_signature(mangled)
    if name is None:
        return symbol
    if "17h" in mangled and _RUST_HASH.search(name):
        name = _unescape_rust(_RUST_HASH.sub("", name))
    return name + at + suffix


def _without_signature(mangled: str) -> str | None:
    """LLVM's demangler fails on some of GCC's template signatures. A name ends at an `E`."""
    ends = islice((found.end() for found in re.finditer("E", mangled)), _MAX_RETRIES)
    return next(filter(None, (_attempt(mangled[:end]) for end in ends)), None)


def _attempt(mangled: str) -> str | None:
    try:
        return pycxxfilt.demangle(mangled)
    except ValueError:
        return None


def _unescape_rust(name: str) -> str:
    """Rust's older scheme hides a hash and punctuation in a C++ name."""
    name = re.sub(r"(^|::)_\$", r"\1$", name).replace("..", "::")
    return _RUST_ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else _RUST_ESCAPES[m[2]], name)
