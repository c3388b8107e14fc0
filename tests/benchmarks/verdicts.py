"""How often each verdict is given, in seeded simulations: `python -m tests.benchmarks.verdicts`."""

from collections import Counter

import numpy as np

from profkit.comparison.verdicts import judge, overall
from profkit.profile.metric_names import LATENCY
from profkit.profile.profile import Metric
from profkit.profile.verdict import Verdict

LAUNCHES = 10
ITERATIONS = 5
DRIFT = 0.05  # From the first launch to the last.
OUTLIERS = 0.1  # The share of launches that take 1.2 to 2 times as long.


def simulate(random, noise, slowdown, interleaved, case="model", launches=LAUNCHES):
    """The metrics of the base's launches and of the new build's."""
    size = 2 * launches
    level = random.lognormal(0, noise, size) * np.linspace(1, 1 + DRIFT, size)
    level *= np.where(random.random(size) < OUTLIERS, random.uniform(1.2, 2, size), 1)
    is_new = np.arange(size) % 2 == 1 if interleaved else np.arange(size) >= launches
    level[is_new] *= 1 + slowdown
    times = 1e6 * level[:, None] * random.lognormal(0, 0.005, (size, ITERATIONS))
    return [
        [Metric(case, LATENCY, "ns", tuple(launch)) for launch in times[side].tolist()]
        for side in (~is_new, is_new)
    ]


def rates(trials, noise, slowdown=0, interleaved=True, cases=1, launches=LAUNCHES, seed=1):
    """The share of trials with each overall verdict. Only the first case is slowed."""
    random = np.random.default_rng(seed)
    verdicts = Counter()
    for _ in range(trials):
        runs = [
            simulate(random, noise, 0 if n else slowdown, interleaved, f"case {n}", launches)
            for n in range(cases)
        ]
        base, new = ([metric for each in runs for metric in each[side]] for side in (0, 1))
        verdicts[overall(judge(base, new))] += 1
    return {verdict: verdicts[verdict] / trials for verdict in Verdict}


if __name__ == "__main__":
    print(f"| true change | noise | order | cases | {' | '.join(Verdict)} |")
    scenarios = [(0, 0.03), (0, 0.045), (0, 0.06), (0, 0.1), (0.1, 0.03), (0.1, 0.1)]
    rows = [(*each, order, 1) for order in (True, False) for each in scenarios]
    for slowdown, noise, interleaved, cases in [*rows, (0, 0.1, True, 10), (0.1, 0.03, True, 10)]:
        found = rates(5000 if cases == 1 else 1000, noise, slowdown, interleaved, cases)
        cells = [
            f"{slowdown:.0%}",
            f"{noise * 100:g}%",
            "interleaved" if interleaved else "base first",
        ]
        cells += [str(cases), *(f"{rate:.1%}" for rate in found.values())]
        print(f"| {' | '.join(cells)} |", flush=True)
