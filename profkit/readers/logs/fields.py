"""Numbers and names as benchmarks write them, checked on the way in."""

import math
from collections.abc import Iterable
from typing import Any

NUMBER = r"\d{1,20}(?:\.\d{0,20})?(?:e[-+]?\d{1,2})?"
"""A regular expression for what C and C++ print of a time or a size."""

NANOSECONDS = {"ns": 1.0, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}


def number(value: object) -> float:
    """A JSON value that has to be a finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"expected a number, found {value!r:.40}")
    return float(value)


def objects(value: object) -> list[dict[str, Any]]:
    """A JSON value that has to be a list of objects."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"expected a list of objects, found {value!r:.40}")
    return value


def flops_of(*extents: int) -> int:
    """Two per multiply-add of a loop nest. 0, for unknown, if no machine could have run it."""
    flops = 2
    for extent in extents:
        if not 0 < (flops := flops * extent) < 1 << 64:
            return 0
    return flops


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")


def signature(inputs: Iterable[Iterable[object]], outputs: Iterable[Iterable[object]]) -> str:
    """An operator's shapes: `8x64, 64x10 -> 8x10`."""
    sides = (
        ", ".join("x".join(map(str, shape)) or "scalar" for shape in side)
        for side in (inputs, outputs)
    )
    return " -> ".join(filter(None, sides))
