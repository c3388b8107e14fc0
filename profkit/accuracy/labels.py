"""`labels.csv`, as people, pandas and spreadsheets save it. Where it is unclear, it is refused."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from profkit.accuracy.tensors import NUMPY_SUFFIXES
from profkit.errors import InputError

LABELS = "labels.csv"
MAX_BYTES = 64 << 20

_ADVICE = "It needs a row like `cat.npy,281` for each input."
_CLASS_HEADING = re.compile(
    r"(true|gt)?(label|class|target|category)(s|es|id|idx|index|number)?|groundtruth|gt|y"
)
_NUMBER = re.compile(r"\+?\d{1,18}([.,]\d*)?(e\+?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_labels(path: Path, files: Sequence[Path]) -> list[int]:
    """The class of each file. Rows that name no file, such as titles, are passed over."""
    rows = _rows(path)
    columns = Counter(n for row in rows for n, cell in enumerate(row.cells) if _is_file(cell))
    if not columns:
        raise InputError(f"{path} names no .npy or .npz file. {_ADVICE}")
    ((file_column, _),) = columns.most_common(1)
    listed = [row for row in rows if _is_file(row.cell(file_column))]
    above = [row for row in rows if row.line < listed[0].line and any(row.cells[1:])]
    column = _class_column(path, _header(above), listed, file_column)

    known = {_spelling(str(file.relative_to(path.parent))): file for file in files}
    found: dict[Path, tuple[int, int]] = {}
    for row in listed:
        where, name = f"{path}, line {row.line}", row.cell(file_column)
        if not (file := known.get(_spelling(name)) or known.get(_inside(name, path.parent))):
            advice = "Save it as UTF-8." if "\ufffd" in name else f"Give paths from {path.parent}."
            raise InputError(f"{where}: {name} is not there. {advice}")
        label = _class(row.cell(column), f"{where}: {name}")
        first, line = found.setdefault(file, (label, row.line))
        if first != label:
            raise InputError(
                f"{where}: {name} has the class {label}, but {first} in line {line}. Delete one."
            )
    for file in (file for file in files if file not in found):
        others = (row for row in rows if not _is_file(row.cell(file_column)))
        near = (row for row in others if file.name in row.cell(file_column))
        hint = next((f"; line {row.line} has {row.cell(file_column)[:80]!r}" for row in near), "")
        raise InputError(f"{file} has no class in {path}{hint}. {_ADVICE}")
    return [found[file][0] for file in files]


def _rows(path: Path) -> list[_Row]:
    """Split by the delimiter that sets the most file names apart."""
    with path.open("rb") as file:
        if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for labels.")
    text = data.decode(json.detect_encoding(data), "replace")  # Excel also saves UTF-16.

    def split(delimiter: str) -> list[_Row]:
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]

    def fit(rows: list[_Row]) -> int:
        return sum(len(row.cells) > 1 and any(map(_is_file, row.cells)) for row in rows)

    try:
        return max(map(split, ",;\t| "), key=fit)
    except csv.Error as error:
        raise InputError(f"cannot read {path}: {error}. Check its quotes.") from error


def _header(above: Sequence[_Row]) -> _Row:
    """There may be a title over it, and a row of units under it."""
    naming = [row for row in above if any(_CLASS_HEADING.fullmatch(_bare(x)) for x in row.cells)]
    return [_Row(0, []), *above, *naming][-1]


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _class_column(path: Path, header: _Row, rows: Sequence[_Row], file_column: int) -> int:
    """The one that is headed so, or else the only one there is."""
    filled = {n for row in rows for n, cell in enumerate(row.cells) if cell} - {file_column}
    headings = {n: _bare(header.cell(n)) for n in sorted(filled)}
    if len(headings) > 1 and header.cells and headings.get(0) in ("", "unnamed0"):
        del headings[0]  # The index of a pandas table.
    named = [n for n, heading in headings.items() if _CLASS_HEADING.fullmatch(heading)]
    numbered = [n for n in named if _NUMBER.fullmatch(rows[0].cell(n))]
    if not (choices := numbered or named or list(headings)):
        raise InputError(f"{path} has no column of classes. {_ADVICE}")
    if len(choices) > 1:
        names = " or ".join(repr(header.cell(n) or rows[0].cell(n)) for n in choices[:5])
        raise InputError(
            f"{path}: the class could be in the column of {names}. Head the right one `label` in "
            "the first row, or delete the others, such as an index."
        )
    return choices[0]


def _class(text: str, subject: str) -> int:
    """A table of floats has `7.0`, `7,0` or `7.0e+00` for 7."""
    if _GROUPED.fullmatch(text):
        raise InputError(
            f"{subject} has the class {text}, which can be read in two ways. Write digits only."
        )
    if _NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    raise InputError(
        f"{subject} has no class: {text[:40]!r} is not a whole number from 0 up. Give the place of "
        "its class among the model's scores."
    )


def _is_file(cell: str) -> bool:
    return cell.lower().endswith(NUMPY_SUFFIXES)


def _spelling(name: str) -> str:
    """Windows has other slashes, and macOS takes accented letters apart."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _inside(name: str, folder: Path) -> str:
    """What follows the folder's own name, in a path that was listed from further up."""
    own = _spelling(folder.absolute().name)
    return f"/{_spelling(name)}".rpartition(f"/{own}/")[2]
