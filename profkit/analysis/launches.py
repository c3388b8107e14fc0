"""What several launches of one benchmark say together."""

from collections.abc import Sequence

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
