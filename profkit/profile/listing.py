"""The code of one hot function. It holds no sample weights, so it suits any view of a run."""

from typing import NamedTuple


class Instruction(NamedTuple):
    address: int  # Virtual, as in `Location.vaddr`.
    size: int
    text: str
    # (index into Listing.files, line): the function's own line, then each call inlined into it.
    lines: tuple[tuple[int, int], ...] = ()


class SourceFile(NamedTuple):
    path: str  # As the compiler recorded it.
    # (number, text) for the lines around the function's code. Empty if the file was not found.
    lines: tuple[tuple[int, str], ...] = ()
    newer: bool = False  # Modified after the binary, so its lines may have moved.


class Listing(NamedTuple):
    """Tuples, strings and numbers only, so that a saved run can keep it as JSON."""

    function: str
    binary: str  # A Binary's path.
    instructions: tuple[Instruction, ...]  # By rising address.
    files: tuple[SourceFile, ...] = ()
