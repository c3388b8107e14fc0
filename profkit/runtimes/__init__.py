"""One module or package per ML runtime: its flags, result files and operator symbols."""

from profkit.runtimes.companions import complete, is_companion, keep_companion
from profkit.runtimes.diagnoses import diagnose
from profkit.runtimes.registry import RUNTIMES, instrument
from profkit.runtimes.runtime import MAPS_FILE, Instrumentation, Launch, Runtime

__all__ = [
    "MAPS_FILE",
    "RUNTIMES",
    "Instrumentation",
    "Launch",
    "Runtime",
    "complete",
    "diagnose",
    "instrument",
    "is_companion",
    "keep_companion",
]
