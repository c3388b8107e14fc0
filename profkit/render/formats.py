"""The names of the outputs. Kept apart so that `--help` need not import what writes them."""

from enum import StrEnum
from pathlib import Path


class ReportFormat(StrEnum):
    HTML = "html"
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"

    @staticmethod
    def of(path: Path) -> "ReportFormat":
        by_suffix = {".txt": "text", ".md": "markdown", ".json": "json"}
        return ReportFormat(by_suffix.get(path.suffix.lower(), "html"))


class ExportFormat(StrEnum):
    """Each is a module of `profkit.report.export`."""

    FOLDED = "folded"
    PPROF = "pprof"
    CHROME = "chrome"
    GECKO = "gecko"
    SVG = "svg"
