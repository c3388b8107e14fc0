"""How much other work got in the way of one launch."""

from dataclasses import dataclass

NOTABLE_LOSS = 0.2
"""The share of its cores' time from which a launch counts as disturbed."""

# A thread that is kept waiting also holds up those that wait for it, and comes back to cold caches.
_COST_OF_WAITING = 1.5


@dataclass(frozen=True)
class Disturbance:
    """The scheduler's account, from the start of a launch to the last look at it."""

    seconds: float  # Of wall time. The other times are seconds too, summed over the threads.
    cores: int  # That it was allowed to use.
    running: float
    runnable: float  # Ready to run, and waiting for a core.
    stolen: float = 0  # On a virtual core that the hypervisor had given to another machine.
    others: float | None = None  # What all other work ran for, on any core, with that stolen.

    @property
    def loss(self) -> float:
        """The share of its time that went to other work. Its own threads are not other work."""
        spare = self.seconds * self.cores - self.running
        lost = min(
            self.runnable + self.stolen, spare, spare if self.others is None else self.others
        )
        # A benchmark that mostly sleeps, as on a GPU, is delayed by no more than it waited.
        return lost / max(self.running + lost, self.seconds, lost) if lost > 0 else 0

    @property
    def stretch(self) -> float:
        """The most by which this may have multiplied its times."""
        return 1 + _COST_OF_WAITING * self.loss / max(1 - self.loss, 0.01)
