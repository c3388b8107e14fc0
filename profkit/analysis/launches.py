"""What several launches of one benchmark say together."""

from collections.abc import Sequence
from statistics import geometric_mean, median

from profkit.profile.metric_names import LATENCY
from profkit.profile.profile import Launch, Metric


def timed_launches(launches: Sequence[Launch]) -> list[Launch]:
    """Those whose metrics count. A profiled one does only where there is no other."""
    return [launch for launch in launches if not launch.profiled] or list(launches)


def pooled_metrics(launches: Sequence[Launch]) -> list[Metric]:
    """Each metric's values from all the launches, end to end."""
    pooled: dict[tuple[str, str], Metric] = {}
    for metric in (metric for launch in launches for metric in launch.metrics):
        known = pooled.get(key := (metric.case, metric.name), metric._replace(values=()))
        pooled[key] = known._replace(
            values=known.values + metric.values,
            error=known.error or metric.error,
            averaged=known.averaged or metric.averaged,
        )
    return list(pooled.values())


def profiler_overhead(launches: Sequence[Launch]) -> float | None:
    """How much longer the profiled launch took, as a fraction. None without both kinds."""

    def latencies(profiled: bool) -> dict[str, float]:
        metrics = pooled_metrics([launch for launch in launches if launch.profiled == profiled])
        medians = {m.case: median(m.values) for m in metrics if m.name == LATENCY and m.values}
        return {case: value for case, value in medians.items() if value > 0}

    slowed, plain = latencies(True), latencies(False)
    ratios = [slowed[case] / plain[case] for case in slowed if case in plain]
    return geometric_mean(ratios) - 1 if ratios else None
