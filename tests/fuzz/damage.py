"""Changes that keep a file nearly sound, and so get deeper into a parser than random bytes do."""

import re

_VALUE = re.compile(rb'"[^"\n]*"|-?\d[\d.e+]*|\[[^][]*\]|\{[^{}]*\}|true|false')
_ODD_VALUES = [
    *(b"null", b"true", b"[]", b"{}", b"[[]]", b'""', b'"x"', b'"\\ud800"', b'"\\u0000"'),
    *(b"0", b"-1", b"0.0001", b"1e15", b"9e99", b"1e308", b"-1e308", b"NaN", b"Infinity"),
    *(b"%d" % number for number in (2**31, 2**53, 2**63 - 1, 2**64, 10**30, 10**400)),
    *(b"9" * 5000, "\N{SUPERSCRIPT TWO}".encode()),
]
_ODD_WORDS = [0, 1, 2**15, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**64 - 1]


def damaged(data, random):
    """`data` with one value made odd, a byte changed, a part repeated, or its end cut off."""
    at = random.randrange(len(data) + 1)
    choice = random.randrange(10)
    if choice == 0:
        return data[:at]
    if choice == 1:
        return data[:at] + random.randbytes(1) + data[at + 1 :]
    if choice == 2:
        return data[:at] + data[at : at + random.choice((1, 2, 8, 64))] * 100 + data[at:]
    if b"\0" not in data and (found := _VALUE.search(data, at)):
        return data[: found.start()] + random.choice(_ODD_VALUES) + data[found.end() :]
    size = random.choice((2, 4, 8))
    at -= at % size
    return data[:at] + random.choice(_ODD_WORDS).to_bytes(8, "little")[:size] + data[at + size :]
