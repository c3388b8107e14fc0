"""A finished check of accuracy, in each of the forms that it can take."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from profkit.accuracy import summary
from profkit.accuracy.findings import Findings
from profkit.errors import one_of
from profkit.render.formats import ReportFormat
from profkit.runs.overwriting import save_text


class Accuracy(Findings):
    """Made by `compare_outputs`, and by a recording with a reference."""

    _inputs: list[Path] = PrivateAttr([])  # The files that `save` must leave alone.

    def to_dict(self) -> dict[str, Any]:
        """What `profkit accuracy --format json` prints."""
        return self.model_dump()

    def page_data(self) -> dict[str, Any]:
        return summary.page_data(self)

    def render(self, format: str = "text", *, warnings: bool = True) -> str:
        """As "html", "text", "markdown" or "json"."""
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
