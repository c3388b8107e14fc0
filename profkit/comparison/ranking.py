"""Operators or functions, ranked by how much they changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Scale(NamedTuple):
    """What makes two runs of different lengths comparable."""

    per_inference: bool = False  # Otherwise figures are fractions of each run's whole.
    unit: str = ""
    # What each side's sums are divided by: its inferences, or its whole.
    base: float = 1
    new: float = 1

    @property
    def words(self) -> str:
        return "per inference" if self.per_inference else "by share"


class Cause(NamedTuple):
    name: str
    base: float  # Self time, on the ranking's scale.
    new: float
    status: str  # "compared", "added" or "removed".
    details: dict[str, str]

    @property
    def delta(self) -> float:
        return self.new - self.base


@dataclass(frozen=True)
class Ranking:
    scale: Scale = field(default_factory=Scale)
    causes: list[Cause] = field(default_factory=list)
    source: str = ""  # For functions the event; for operators "spans" or "samples".


def ranked(causes: Iterable[Cause]) -> list[Cause]:
    """What one of two shares gains the other loses, so of equal changes the growth comes first."""
    return sorted(causes, key=lambda c: (-float(f"{abs(c.delta):.9g}"), c.delta < 0, c.name))


def presence(in_base: bool, in_new: bool) -> str:
    return "compared" if in_base and in_new else "added" if in_new else "removed"
