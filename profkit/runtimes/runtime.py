"""What profkit needs to know about one ML runtime or benchmark harness."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from profkit.model.timeline import SpanLabel
from profkit.readers.format import Format


@dataclass(frozen=True)
class Launch:
    """A benchmark that is about to run, as a runtime may inspect it."""

    command: Sequence[str]  # As typed.
    # Whether the program's file holds a string, such as a flag's name. Always false for a program
    # that is not on the host.
    mentions: Callable[[str], bool]
    # A folder on the device. Whatever the benchmark leaves in it is saved under the run's
    # `results/`, and read if its format is known.
    results: str


@dataclass(frozen=True)
class Instrumentation:
    """How to turn a runtime's own profiling on."""

    note: str  # Tells the user what was turned on.
    arguments: Sequence[str] = ()  # Appended to the command.
    env: dict[str, str] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)  # Android's; restored afterwards.


@dataclass(frozen=True)
class Runtime:
    name: str
    formats: Sequence[Format] = ()  # Its result files and console output.
    # None when the launch is not one of this runtime's.
    instrument: Callable[[Launch], Instrumentation | None] = lambda launch: None
    # Recognises the name of a span in a system trace.
    label_span: Callable[[str], SpanLabel | None] = lambda name: None
    # The type of operator that a demangled function implements.
    operator_in: Callable[[str], str | None] = lambda function: None
    # Demangled functions that only spin when they are the innermost real frame of a stack.
    spinning: re.Pattern[str] | None = None
