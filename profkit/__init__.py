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
    from profkit.api import compare, load, publish, record
    from profkit.capture.options import App
    from profkit.comparison.result import Comparison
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
    "compare",
    "compare_outputs",
    "load",
    "publish",
    "record",
]


def __getattr__(name: str) -> Any:
    """Importing profkit stays quick: numpy and the rest load with the first real use."""
    if name in __all__:
        return getattr(import_module("profkit.api"), name)
    raise AttributeError(f"module 'profkit' has no attribute {name!r}")
