"""Tensor files: .npy, .npz and raw. Nothing in them is ever unpickled."""

import io
import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from profkit.errors import InputError

MAX_BYTES = 2 << 30
"""For all the tensors of one input together, unpacked."""
MAX_TENSORS = 10_000

RAW_DTYPES = (
    *("float32", "float16", "bfloat16", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
NUMPY_SUFFIXES = (".npy", ".npz")

_ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
_BLOCK = 1 << 20
# A header is a Python literal, and zipfile has a dozen ways to complain.
_DAMAGE = (
    *(ValueError, TypeError, LookupError, OverflowError, SyntaxError, TokenError, RuntimeError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)

Tensor = NDArray[Any]
Tensors = dict[str, Tensor]


class Layout(NamedTuple):
    """What a raw file does not say of itself. It is little-endian and in row-major order."""

    dtype: str = ""
    shape: tuple[int, ...] | None = None  # None is flat.

    @staticmethod
    def parse(dtype: str | None, shape: str | None) -> "Layout":
        if dtype and dtype.lower() not in RAW_DTYPES:
            raise InputError(f"{dtype!r} is not a dtype. Use one of: {', '.join(RAW_DTYPES)}.")
        if shape and not re.fullmatch(r"[0-9]{1,10}([x,][0-9]{1,10}){0,15}", shape):
            raise InputError(f"{shape!r} is not a shape. Write it like 1x1000.")
        sizes = tuple(map(int, re.split("[x,]", shape))) if shape else None
        return Layout((dtype or "").lower(), sizes)


class Budget:
    """What is left of the limits, while the files of one input are read."""

    def __init__(self) -> None:
        self._bytes = self._tensors = 0

    def spend(self, size: int) -> None:
        self._bytes += size
        self._tensors += 1
        if self._bytes > MAX_BYTES or self._tensors > MAX_TENSORS:
            raise InputError(
                f"it goes past the limit of {MAX_BYTES >> 30} GiB, unpacked, or of "
                f"{MAX_TENSORS:,} tensors. Compare fewer outputs at a time."
            )


def shape_text(shape: tuple[int, ...] | list[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def is_raw(path: Path) -> bool:
    """A file that is named as NumPy's and is not is damaged, and must not pass for numbers."""
    with path.open("rb") as file:
        known = file.read(6).startswith((npy.MAGIC_PREFIX, *_ZIP_MAGIC))
    return not known and path.suffix.lower() not in NUMPY_SUFFIXES


def read_tensors(path: Path, layout: Layout | None = None, budget: Budget | None = None) -> Tensors:
    """By their names in an .npz, and otherwise by the file's."""
    budget = budget or Budget()
    try:
        if is_raw(path):
            return {path.stem: _read_raw(path, layout or Layout(), budget)}
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if file.peek(4).startswith(_ZIP_MAGIC):
                return dict(_read_npz(file, budget))
            return _read_appended(file, path.stem, budget)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0][:120].rstrip(".")
        raise InputError(
            f"cannot read {path}: it is damaged ({reason}). Save it again with numpy.save."
        ) from error


def _read_appended(file: io.BufferedReader, name: str, budget: Budget) -> Tensors:
    """`numpy.save` to an open file adds an array to those in it, and so do IREE's tools."""
    arrays = [_read_npy(file, budget)]
    while file.peek(1):
        arrays.append(_read_npy(file, budget))
    return {f"{name}-{n}" if arrays[1:] else name: array for n, array in enumerate(arrays)}


def _read_npz(file: IO[bytes], budget: Budget) -> Iterator[tuple[str, Tensor]]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                raise InputError(
                    f"it holds {member.filename}, so it is not an .npz. Save the tensors with "
                    "numpy.savez; PyTorch's own files are pickles, which profkit never loads."
                )
            # zipfile unpacks the other kinds with no bound on the memory that one read takes.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed as NumPy never does")
            with archive.open(member) as packed:
                yield member.filename.removesuffix(".npy"), _read_npy(packed, budget)
                if packed.read(1):  # The checksum is tested only at the end.
                    raise ValueError(f"{member.filename} is longer than its header says")


def _read_npy(file: IO[bytes], budget: Budget) -> Tensor:
    major, _ = npy.read_magic(file)
    # NumPy reads a header whole before it objects to its length, which may be 4 GiB.
    length = file.read(2 if major == 1 else 4)
    header = io.BytesIO(length + file.read(min(int.from_bytes(length, "little"), _BLOCK)))
    read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(header)
    if dtype.kind not in "biufc":
        raise InputError(
            f"it holds {'pickled objects' if dtype.hasobject else dtype}, and not numbers. Save "
            "each tensor as an array of its own, and bfloat16 as float32."
        )
    if min(shape, default=0) < 0:
        raise ValueError("a dimension is negative")
    data = _read_exactly(file, math.prod(shape) * dtype.itemsize, budget)
    return np.frombuffer(data, dtype).reshape(shape, order="F" if by_columns else "C")


def _read_exactly(file: IO[bytes], size: int, budget: Budget) -> bytearray:
    """In blocks, so that memory grows with the data that is there and not with what is claimed."""
    budget.spend(size)
    data = bytearray()
    while block := file.read(min(size - len(data), _BLOCK)):
        data += block
    if len(data) < size:
        raise ValueError(f"it is cut short, at {len(data):,} of a tensor's {size:,} bytes")
    return data


def _read_raw(path: Path, layout: Layout, budget: Budget) -> Tensor:
    if not layout.dtype:
        raise InputError(
            "it is neither .npy nor .npz. If it is raw numbers, `profkit accuracy` takes its "
            "--dtype and --shape."
        )
    dtype = np.dtype("uint16" if layout.dtype == "bfloat16" else layout.dtype).newbyteorder("<")
    size = path.stat().st_size
    count = size // dtype.itemsize if layout.shape is None else math.prod(layout.shape)
    if size != count * dtype.itemsize or not size:
        wanted = "values of" if layout.shape is None else shape_text(layout.shape)
        raise InputError(
            f"its {size:,} bytes do not make {wanted} {layout.dtype}. Check --dtype and --shape."
        )
    with path.open("rb") as file:
        values: Tensor = np.frombuffer(_read_exactly(file, size, budget), dtype)
    if layout.dtype == "bfloat16":  # The upper half of a float32.
        values = (values.astype(np.uint32) << 16).view(np.float32)
    return values.reshape(count if layout.shape is None else layout.shape)
