"""Sharing cases out among the attached phones, each of which runs one at a time."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import NamedTuple

from profkit.progress import Progress
from profkit.suite.cases import Case
from profkit.suite.phones import Phone
from profkit.suite.result import Outcome, Status

ATTEMPTS = 2
"""After a device error. With more, a case that crashes phones could take a whole farm down."""

Measure = Callable[[Case, Phone, Progress], Outcome]


class _Done(NamedTuple):
    case: Case
    phone: Phone
    outcome: Outcome
    phone_lost: bool


_Events = SimpleQueue[_Done | str | BaseException]


def run_on_phones(
    cases: Sequence[Case], phones: Sequence[Phone], measure: Measure, progress: Progress
) -> Iterator[tuple[Outcome, Phone | None]]:
    """Yields each attempt's outcome, and its phone if that is now lost.

    It ends when no phone is left that could take a waiting case. Only the calling thread decides
    or reports anything, so there is nothing to lock.
    """
    waiting, idle, running = list(cases), list(phones), 0
    attempts: Counter[Case] = Counter()
    events: _Events = SimpleQueue()
    while True:
        for phone in list(idle):
            if case := next((each for each in waiting if phone.is_a(each.device)), None):
                waiting.remove(case)
                idle.remove(phone)
                attempts[case] += 1
                running += 1
                # A daemon does not hold up Ctrl-C. A device stops a benchmark whose host has gone.
                work = (case, phone, measure, events)
                threading.Thread(target=_attempt, args=work, daemon=True).start()
        if not running:
            return
        match events.get():
            case str(step):
                progress.step(step)
            case BaseException() as error:
                raise error
            case _Done(done, phone, outcome, phone_lost):
                running -= 1
                if not phone_lost:
                    idle.append(phone)
                if outcome.status is Status.DEVICE_ERROR and attempts[done] < ATTEMPTS:
                    waiting.append(done)
                yield outcome, phone if phone_lost else None


def _attempt(case: Case, phone: Phone, measure: Measure, events: _Events) -> None:
    try:
        events.put(f"Running {case.id} on {phone.info.serial}")
        outcome = measure(case, phone, _Waits(events))
        lost = outcome.status is Status.DEVICE_ERROR and not phone.answers()
        events.put(_Done(case, phone, outcome, lost))
    except BaseException as error:
        events.put(error)


class _Waits(Progress):
    """Of a recording's many steps, passes on those that would otherwise look like a hang."""

    def __init__(self, events: _Events) -> None:
        self._events = events

    def step(self, description: str, total_bytes: int | None = None) -> None:
        if description.startswith("Waiting"):
            self._events.put(description)
