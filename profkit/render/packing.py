"""A page's data as text: JSON in which numpy columns become typed arrays.

The format, which `assets/lib/packed.js` reads, is deflate over the JSON, a zero byte, and the
columns. A column is stored a byte plane at a time, which deflate packs faster and smaller.
"""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Data = dict[str, Any]


@dataclass(frozen=True)
class Steps:
    """A column of integers that mostly rise slowly, and so is stored as differences."""

    column: NDArray[Any]


def pack(data: Data) -> str:
    planes = bytearray()

    def store(value: NDArray[Any] | Steps) -> Data:
        steps = isinstance(value, Steps)
        column = narrowed(np.diff(value.column, prepend=0) if isinstance(value, Steps) else value)
        offset = len(planes)
        little_endian = np.ascontiguousarray(column, column.dtype.newbyteorder("<"))
        planes.extend(little_endian.view(np.uint8).reshape(-1, column.itemsize).T.tobytes())
        return {"$column": [column.dtype.name, offset, len(column), steps]}

    text = json.dumps(data, default=store, separators=(",", ":"), allow_nan=False)
    return deflated(text.encode() + b"\0" + planes, level=4)


def deflated(content: bytes, level: int = 6) -> str:
    return base64.b64encode(zlib.compress(content, level)).decode()


def narrowed(column: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type that holds the values and that scripts read as plain numbers."""
    if column.dtype.kind != "f":
        low, high = int(column.min(initial=0)), int(column.max(initial=0))
        for kind in (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32):
            if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
                return column.astype(kind, copy=False)
    return column.astype(np.float64, copy=False)
