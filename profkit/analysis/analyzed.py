"""A finished profile together with what every output asks of it, each worked out once."""

from functools import cached_property

import numpy as np

from profkit.analysis.calltree import CallTree, FunctionTime
from profkit.analysis.operators import Breakdown, Operator, break_down, samples_in
from profkit.model.columns import Rows, ids
from profkit.model.profile import LATENCY, Metric, Profile
from profkit.model.timeline import Event


class Analysis:
    """Wraps a profile that is symbolized, attributed and filtered, and no longer changes."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._functions: dict[Event, list[FunctionTime]] = {}

    @cached_property
    def tree(self) -> CallTree:
        return CallTree(self.profile)

    @cached_property
    def breakdown(self) -> Breakdown:
        return break_down(self.profile)

    @cached_property
    def metrics(self) -> list[Metric]:
        """The reported metrics, with the inference spans as the latency if none was reported."""
        metrics = self.profile.metrics
        latencies = self.breakdown.latencies_ns
        if len(latencies) and not any(metric.name == LATENCY for metric in metrics):
            return [Metric("inference", LATENCY, "ns", tuple(latencies.tolist())), *metrics]
        return metrics

    def functions(self, event: Event) -> list[FunctionTime]:
        if event not in self._functions:
            self._functions[event] = self.tree.function_times(event.stack, event.weight)
        return self._functions[event]

    def sampled_inferences(self, event: Event) -> int:
        """How many inferences the event's measured samples cover; 0 if that cannot be told."""
        joined = event.time is not None and self.profile.one_clock
        covered = joined and event.measured is not None and event.measured.any()
        return len(self.breakdown.latencies_ns) if covered else 0

    def functions_in(self, operator: Operator) -> list[FunctionTime]:
        """From the main event's measured samples inside the operator."""
        if not self.profile.events:
            return []
        event = self.profile.events[0]
        rows = np.concatenate([ids(), *(self._samples.get(n, ids()) for n in operator.label_ids)])
        return self.tree.function_times(event.stack[rows], event.weight[rows])

    @cached_property
    def _samples(self) -> dict[int, Rows]:
        return samples_in(self.profile)
