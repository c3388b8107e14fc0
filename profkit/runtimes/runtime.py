"""What profkit needs to know about one ML runtime or benchmark harness."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from profkit.model.profile import Profile
from profkit.model.timeline import SpanLabel
from profkit.readers.format import Format
from profkit.readers.text import clean_head, read_text
from profkit.runtimes import metric_lines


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

    def position_of(self, program: str) -> int | None:
        """Where a program with this in its name is in the command, even behind `taskset`."""
        for position, word in enumerate(self.command):
            if not word.startswith("-") and program in re.split(r"[/\\]", word)[-1]:
                return position
        return None

    def runs(self, program: str) -> bool:
        return self.position_of(program) is not None

    def flags(self, name: str) -> list[str]:
        """Each value given as `--name=value` or `--name value`; empty for a bare `--name`."""
        values = []
        for word, following in zip(self.command, [*self.command[1:], ""], strict=False):
            key, equals, attached = word.partition("=")
            if key in (f"--{name}", f"-{name}"):
                values.append(attached if equals else "" if following[:1] == "-" else following)
        return values

    def flag(self, name: str) -> str | None:
        """The value that counts, which is the last. None if the flag is not given."""
        return next(reversed(self.flags(name)), None)

    def unless_given(self, **flags: str) -> list[str]:
        """`--name=value` for each flag that the user left alone."""
        return [f"--{name}={value}" for name, value in flags.items() if self.flag(name) is None]


@dataclass(frozen=True)
class Instrumentation:
    """How to turn a runtime's own profiling on."""

    note: str  # Tells the user what was turned on.
    arguments: Sequence[str] = ()  # Added to the command by `apply`.
    env: dict[str, str] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)  # Android's; restored afterwards.
    # Model files, as the command names them. Each that is on the host goes to `keep_companion`.
    keep: Sequence[str] = ()
    # Whether to append the executable lines of /proc/PID/maps to `results/maps.txt` as it runs.
    snapshot_maps: bool = False
    # Where in the command the arguments go, for a program that takes no options after a file.
    insert_at: int | None = None

    def apply(self, command: Sequence[str]) -> list[str]:
        at = len(command) if self.insert_at is None else self.insert_at
        return [*command[:at], *self.arguments, *command[at:]]


MAPS_FILE = "maps.txt"


class Console(NamedTuple):
    """Results that a benchmark prints, among whatever else it prints."""

    name: str
    marker: re.Pattern[str]  # Found in cleaned text that holds them.
    parse: Callable[[str], Profile]

    def read(self, text: str) -> Profile:
        """The results, with any metric lines among them."""
        profile = self.parse(text)
        if self._may_be_cut(text, profile):
            profile.warn(
                "unended-line",
                "The last line has no line end, so its figures may be cut short. If they are "
                "whole, add one.",
            )
        metric_lines.add_to(profile, text)
        profile.check()
        return profile

    def _may_be_cut(self, text: str, read: Profile) -> bool:
        """Whether results come from a last line that might have gone on. JSON shows its own end."""
        above, _, last = text.rpartition("\n")
        if not last.strip() or text.rstrip().endswith("}") or "damaged-file" in dict(read.warnings):
            return False
        without = self.parse(above + "\n")
        return (without.metrics, without.operator_totals) != (read.metrics, read.operator_totals)

    @property
    def format(self) -> Format:
        """For such output saved to a file."""

        def spaced(text: str) -> str:
            return text.replace("\N{NO-BREAK SPACE}", " ")  # From a web page, such as a CI log.

        def matches(head: bytes) -> bool:
            return b"\0" not in head[:64] and bool(self.marker.search(spaced(clean_head(head))))

        return Format(self.name, matches, lambda file: self.read(spaced(read_text(file))))


class ModelFormat(NamedTuple):
    """A model file that adds to a capture, and is no capture itself."""

    matches: Callable[[bytes], bool]  # Given the head of a file.
    # Writes what `complete` needs of a model, in the model's own format but without its weights.
    strip: Callable[[Path, Path], None]
    # Given the profile, a model, and every companion of the profile.
    complete: Callable[[Profile, Path, Sequence[Path]], None]


@dataclass(frozen=True)
class Runtime:
    name: str
    files: Sequence[Format] = ()
    consoles: Sequence[Console] = ()
    # None when the launch is not one of this runtime's.
    instrument: Callable[[Launch], Instrumentation | None] = lambda launch: None
    # The flags that fit its thread pool to so many pinned cores, unless the user chose a size.
    threads: Callable[[Launch, int], Sequence[str]] = lambda launch, cores: ()
    # Recognises the name of a span in a system trace.
    label_span: Callable[[str], SpanLabel | None] = lambda name: None
    # The type of operator that a demangled function implements.
    operator_in: Callable[[str], str | None] = lambda function: None
    # Demangled functions that only spin when they are the innermost real frame of a stack.
    spinning: re.Pattern[str] | None = None
    model: ModelFormat | None = None
    # Amends a saved run's results, of which there is at least one, with what its command shows.
    review: Callable[[Launch, Sequence[Profile]], None] = lambda launch, results: None
    model_suffixes: tuple[str, ...] = ()
    # The backend that a command asks for. Empty where only the operators tell.
    backend_in: Callable[[Launch], str] = lambda launch: ""

    @property
    def formats(self) -> list[Format]:
        return [*self.files, *(console.format for console in self.consoles)]
