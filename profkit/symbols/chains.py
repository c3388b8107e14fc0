"""What DWARF says of an address, whichever program read it."""

from typing import NamedTuple


class SourceLine(NamedTuple):
    function: str  # Mangled where DWARF has a linkage name; empty if unknown.
    file: str
    line: int


Chains = dict[int, list[SourceLine]]
"""By address: the real function first, then each call inlined into it."""
