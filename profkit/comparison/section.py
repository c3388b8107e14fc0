"""How another check, such as one of accuracy, joins a comparison."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from profkit.comparison.tflite import Result
from profkit.model.profile import Notice
from profkit.model.verdict import Verdict
from profkit.output.tables import Table


class Section(NamedTuple):
    key: str  # Of `data` in the JSON.
    data: Any
    tables: Sequence[Table] = ()  # Shown after the metrics, in text, Markdown and the page.
    verdict: Verdict | None = None  # Counts towards the overall verdict and the gate.
    result: Result | None = None  # Counts towards the tflite policy's result.
    # Its own verdict as people read it, and why. They stand beside that on speed.
    word: str = ""
    sentences: Sequence[str] = ()
    warnings: Sequence[Notice] = ()
