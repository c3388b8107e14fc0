"""How much other work got in the way of one launch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Disturbance:
    """What the device does not let the shell read is None."""

    cpu_seconds: float | None = None  # Of all the benchmark's threads and children.
