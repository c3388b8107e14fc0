"""Function names cut down to what tells them apart at a glance."""

import re

_NOISE = re.compile(
    r"\(anonymous namespace\)::|(?<=std::)__(?:ndk1|1|cxx11)::|\[abi:\w+\]| \[clone [^\]]*\]"
)
# An operator's own brackets come first, so that they are not taken for nesting.
_BRACKET = re.compile(r"(\boperator ?(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)|->|[<>()])")
_QUALIFIER = re.compile(r" (?:const|volatile|&&?)(?![^ :])")
_RETURN_TYPE = re.compile(r"^(?:(?!\boperator\b).)* ")
_CLOSURE = re.compile(r"\{lambda.*|'lambda.*|\$_\d+|operator\(\)")
_JAVA_METHOD = re.compile(r"(?:[a-z_]\w*\.)+([A-Z][\w$-]*\.[\w$<>-]+)")


def short_name(name: str) -> str:
    """`void a::b::C<int>::f(int) const` gives `C::f`; `java.util.Map.get` gives `Map.get`."""
    if java := _JAVA_METHOD.fullmatch(name):
        return java[1]
    if "::" not in name and not re.search(r"[\w>]\(", name):
        return name
    bare = _QUALIFIER.sub("", _outside_brackets(_NOISE.sub("", name))).strip()
    scopes = _RETURN_TYPE.sub("", bare).split("::")
    # A lambda is known by the function that holds it.
    named = max((n for n, scope in enumerate(scopes) if not _CLOSURE.fullmatch(scope)), default=0)
    if scopes[named + 1 :] == ["operator()"]:
        named += 1
    elif len(scopes) > 2 and scopes[-1] == "operator()":
        scopes.pop()
    return "::".join(scopes[max(named - 1, 0) :]) or name


def _outside_brackets(name: str) -> str:
    kept, depth = [], 0
    for part in _BRACKET.split(name):
        if part in ("<", "("):
            depth += 1
        elif part in (">", ")"):
            depth = max(depth - 1, 0)
        elif not depth:
            kept.append(part)
    return "".join(kept)
