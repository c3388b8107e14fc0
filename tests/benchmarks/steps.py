"""How often steps are found, in seeded simulations: `python -m tests.benchmarks.steps`."""

from typing import NamedTuple

import numpy as np

from profkit.comparison.rules import Threshold
from profkit.dashboard.change_points import find_change_points

LAUNCHES = 5
STRAYS = 0.05  # The share of runs that take 1.2 to 2 times as long, as a hot phone's do.


class Rates(NamedTuple):
    """Shares of the histories."""

    false: float  # With a confirmed step where there is none.
    found: float  # With one within two runs of the true step.
    placed: float  # With one at exactly that run.
    unconfirmed: float


def simulate(random, noise, levels, strays=STRAYS):
    runs = 1e6 * np.array(levels) * random.lognormal(0, noise, len(levels))
    runs *= np.where(random.random(len(runs)) < strays, random.uniform(1.2, 2, len(runs)), 1)
    return (runs[:, None] * random.lognormal(0, 0.01, (len(runs), LAUNCHES))).tolist()


def rates(trials, noise, before, after=0, change=0.0, seed=1):
    random = np.random.default_rng(seed)
    outcomes = []
    for _ in range(trials):
        runs = simulate(random, noise, [1] * before + [1 + change] * after)
        steps = find_change_points(runs, Threshold())
        errors = [abs(step.at - before) if after else 99 for step in steps if step.confirmed]
        nearest, unconfirmed = min(errors, default=99), len(errors) < len(steps)
        outcomes.append((max(errors, default=0) > 2, nearest <= 2, nearest == 0, unconfirmed))
    return Rates(*np.mean(outcomes, axis=0))


if __name__ == "__main__":
    print("| runs | true change | noise | false step | found | at the very run | unconfirmed |")
    quiet = [(noise, runs, 0, 0) for runs in (50, 500) for noise in (0.02, 0.05, 0.1)]
    moved = [(0.02, 25, 25, 0.1), (0.05, 25, 25, 0.1), (0.05, 25, 25, 0.3)]
    for noise, before, after, change in [*quiet, *moved, (0.02, 45, 5, 0.2), (0.02, 49, 1, 0.2)]:
        found = rates(1000 if before < 100 else 200, noise, before, after, change)
        cells = [f"{before} + {after}", f"{change:.0%}", f"{noise:.0%}"]
        print(f"| {' | '.join([*cells, *(f'{rate:.1%}' for rate in found)])} |", flush=True)
