"""The result of a check of accuracy. Its fields are its JSON: they may be added to, not changed."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, PrivateAttr, computed_field

from profkit.errors import one_of
from profkit.model.verdict import Verdict
from profkit.output.files import save_text
from profkit.output.formats import ReportFormat
from profkit.runs.manifest import Warned

Figure = FiniteFloat | None
"""None where it does not apply, or is not finite."""


class Output(BaseModel):
    """One output against the reference's."""

    name: str
    dtype: str = ""
    shape: list[int] | None = None
    mse: Figure = None
    max_abs_error: Figure = None
    max_rel_error: Figure = None  # Over the values that are not zero in the reference.
    cosine_similarity: Figure = None
    sqnr_db: Figure = None
    kl_divergence: Figure = None
    top1_agreement: Figure = None
    top5_agreement: Figure = None
    outside: int | None = None  # How many values are beyond atol and rtol.
    limits: dict[str, FiniteFloat] = {}  # What it was held to.
    problems: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.problems


class Examples(BaseModel):
    """A folder of inputs, and how the model did by its labels."""

    name: str
    examples: int
    sha256: str
    top1_accuracy: Figure = None
    top5_accuracy: Figure = None


class Accuracy(BaseModel):
    format: Literal[1] = 1
    reference: str = ""
    new: str = ""
    gates: bool = True  # False if there was nothing to hold the outputs to.
    outputs: list[Output] = []
    dataset: Examples | None = None
    problems: list[str] = []  # Besides those of single outputs.
    warnings: list[Warned] = []
    _inputs: list[Path] = PrivateAttr([])  # The files that `save` must leave alone.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict | None:
        """In the words of a comparison: "unchanged" or "regressed"."""
        if not self.gates:
            return None
        return Verdict.UNCHANGED if self.passed else Verdict.REGRESSED

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.problems and all(output.passed for output in self.outputs)

    @property
    def word(self) -> str:
        return "measured" if not self.gates else "passed" if self.passed else "failed"

    @property
    def top1(self) -> float | None:
        return self.dataset.top1_accuracy if self.dataset else None

    def to_dict(self) -> dict[str, Any]:
        """What `profkit accuracy --format json` prints."""
        return self.model_dump()

    def page_data(self) -> dict[str, Any]:
        from profkit.accuracy import summary

        return summary.page_data(self)

    def render(self, format: str = "text", *, warnings: bool = True) -> str:
        """As "html", "text", "markdown" or "json"."""
        from profkit.accuracy import summary

        match one_of(ReportFormat, format):
            case ReportFormat.JSON:
                return json.dumps(self.to_dict()) + "\n"
            case ReportFormat.HTML:
                return summary.as_page(self)
            case chosen:
                return summary.as_summary(self, chosen is ReportFormat.MARKDOWN, warnings)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Without a format, the suffix decides, and HTML is the default."""
        save_text(Path(path), self.render(format or ReportFormat.of(Path(path))), self._inputs)
