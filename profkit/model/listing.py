"""The code of one hot function. It holds no sample weights, so it suits any view of a run."""

from typing import Any, NamedTuple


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


class Listing(NamedTuple):
    """Tuples, strings and numbers only: `json.dumps` writes it and `from_json` reads it back."""

    function: str
    binary: str  # A Binary's path.
    instructions: tuple[Instruction, ...]  # By rising address.
    files: tuple[SourceFile, ...] = ()

    @staticmethod
    def from_json(value: Any) -> "Listing":
        function, binary, instructions, files = value
        return Listing(
            function,
            binary,
            tuple(Instruction(at, size, text, _pairs(n)) for at, size, text, n in instructions),
            tuple(SourceFile(path, _pairs(lines)) for path, lines in files),
        )


def _pairs(value: Any) -> tuple[tuple[int, Any], ...]:
    return tuple((first, second) for first, second in value)
