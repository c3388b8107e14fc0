"""Reading a benchmark's command, and adding to it to turn a runtime's own profiling on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

MAPS_FILE = "maps.txt"


@dataclass(frozen=True)
class Invocation:
    """A benchmark's command line, as a runtime may inspect it."""

    command: Sequence[str]  # As typed.
    # Whether the program's file holds a string, such as a flag's name. Always false for a program
    # that is not on the host.
    mentions: Callable[[str], bool] = lambda text: False
    # A folder on the device. Whatever the benchmark leaves in it is saved under the run's
    # `results/`, and read if its format is known.
    results: str = ""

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
