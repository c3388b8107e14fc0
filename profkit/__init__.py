"""Flame graphs and time per operator for native ML benchmarks on Android phones.

The names in `__all__` are the public API. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from profkit.errors import BenchmarkError, DeviceError, InputError, ProfkitError

if TYPE_CHECKING:
    from profkit.accuracy.comparing import compare_outputs
    from profkit.accuracy.result import Accuracy
    from profkit.analysis.filters import Filters
    from profkit.capture.options import App
    from profkit.comparison.api import compare
    from profkit.comparison.result import Comparison
    from profkit.measure.api import ab, model, op, publish, record
    from profkit.measure.sweep import Sweep
    from profkit.report.api import load
    from profkit.report.report import Report

__version__ = "0.1.0"
__all__ = [
    "Accuracy",
    "App",
    "BenchmarkError",
    "Comparison",
    "DeviceError",
    "Filters",
    "InputError",
    "ProfkitError",
    "Report",
    "Sweep",
    "ab",
    "compare",
    "compare_outputs",
    "load",
    "model",
    "op",
    "publish",
    "record",
]

_HOMES = {
    "Accuracy": "accuracy.result",
    "App": "capture.options",
    "Comparison": "comparison.result",
    "Filters": "analysis.filters",
    "Report": "report.report",
    "Sweep": "measure.sweep",
    "compare": "comparison.api",
    "compare_outputs": "accuracy.comparing",
    "load": "report.api",
} | dict.fromkeys(("ab", "model", "op", "publish", "record"), "measure.api")


def __getattr__(name: str) -> Any:
    """Importing profkit stays quick: numpy and the rest load with the first real use."""
    if name in _HOMES:
        return getattr(import_module(f"profkit.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'profkit' has no attribute {name!r}")
