"""How another check, such as one of accuracy, joins a comparison."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from profkit.comparison.rules import Verdict
from profkit.report.tables import Table


class Section(NamedTuple):
    key: str  # Of `data` in the JSON.
    data: Any
    tables: Sequence[Table] = ()  # Shown after the metrics, in text, Markdown and the page.
    verdict: Verdict | None = None  # Counts towards the overall verdict and the gate.
