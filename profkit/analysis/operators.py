"""The operator breakdown: where the time of the measured inferences went."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from profkit.analysis.attribution import Activity, activities
from profkit.analysis.roles import Phases
from profkit.analysis.spans import enclosing, self_times
from profkit.profile.columns import NONE, Ints, Rows, groups, ids, ints, sum_by
from profkit.profile.profile import OperatorTotals, Profile
from profkit.profile.timeline import SpanLabel


@dataclass(frozen=True, eq=False)
class Operator:
    """One node, or all nodes of a type. Times are sums over the measured inferences."""

    label: SpanLabel
    source: str  # "spans" if measured, "samples" if estimated.
    # The values of `Event.operator` that mean this row.
    label_ids: tuple[int, ...] = ()
    calls: int = 0
    total_ns: int = 0
    self_ns: int = 0  # Without the operators nested inside.
    warmup_ns: int = 0  # Self time during warm-up, which no other figure includes.
    flops: int = 0
    call_ns: Ints = field(default_factory=ints)  # Each call's duration, where a timeline exists.
    # Weight per event name, and the parts of it that did no work.
    weights: dict[str, int] = field(default_factory=dict)
    spinning: dict[str, int] = field(default_factory=dict)
    waiting: dict[str, int] = field(default_factory=dict)

    @property
    def type(self) -> str:
        return self.label.type or self.label.name

    @property
    def gflops(self) -> float | None:
        return self.flops / self.total_ns if self.flops and self.total_ns else None

    def percentile_ns(self, percent: float) -> float | None:
        return float(np.percentile(self.call_ns, percent)) if len(self.call_ns) else None


@dataclass(frozen=True, eq=False)
class Breakdown:
    operators: list[Operator]  # A row per node, by falling self time.
    inferences: int = 0
    inference_ns: int = 0  # Their total wall time; 0 is unknown.
    latencies_ns: Ints = field(default_factory=ints)  # In the order run.
    warmup_ns: int = 0

    @property
    def estimated(self) -> bool:
        """Whether the times are CPU time seen in samples, rather than measured wall time."""
        return any(operator.source == "samples" for operator in self.operators)

    @property
    def whole_ns(self) -> int:
        """What shares are shares of."""
        if self.inference_ns and not self.estimated:
            return self.inference_ns
        return sum(operator.self_ns for operator in self.operators)

    @property
    def remainder_ns(self) -> int:
        """Inference time in no operator. Negative when operators overlap on several threads."""
        return self.whole_ns - sum(operator.self_ns for operator in self.operators)

    @property
    def busiest_backend(self) -> str:
        times: Counter[str] = Counter()
        for operator in self.operators:
            times[operator.label.backend] += operator.self_ns
        return max(filter(None, times), key=times.__getitem__, default="")

    def by_type(self) -> list[Operator]:
        nodes: dict[str, list[Operator]] = {}
        for operator in self.operators:
            nodes.setdefault(operator.type, []).append(operator)
        return _heaviest_first([_combined(kind, rows) for kind, rows in nodes.items()])


def break_down(profile: Profile) -> Breakdown:
    """Needs `charge_samples` to have run."""
    phases = Phases(profile)
    spans = profile.spans
    in_order = phases.inferences[np.argsort(spans.start[phases.inferences], kind="stable")]
    latencies = spans.duration[in_order]
    inferences, inference_ns = len(latencies), int(latencies.sum())
    if len(phases.operators):
        operators = _from_spans(profile, phases)
    elif totals := profile.operator_totals:
        operators = _from_totals(totals)
        inferences, inference_ns = totals.inferences, totals.inference_ns
    else:
        operators = _from_samples(profile)
    warmups = spans.take(phases.warmups)
    return Breakdown(
        _heaviest_first(_with_weights(profile, operators)),
        inferences,
        inference_ns,
        latencies,
        int(self_times(warmups, enclosing(warmups)).sum()),
    )


def samples_in(profile: Profile, event_number: int = 0) -> dict[int, Rows]:
    """The measured samples of an event, by the label of their operator."""
    event = profile.events[event_number]
    if event.operator is None or event.measured is None:
        return {}
    charged = np.flatnonzero(event.measured & (event.operator != NONE))
    return {label: charged[rows] for label, rows in groups(event.operator[charged]).items()}


def _from_spans(profile: Profile, phases: Phases) -> list[Operator]:
    spans = profile.spans.take(phases.operators)
    parent = enclosing(spans)
    own = self_times(spans, parent)
    measured, warming = phases.classify(spans.thread, spans.start)
    warmup = sum_by(spans.label[warming], own[warming], len(profile.labels))
    # A span directly inside its own kind adds nothing to the total.
    outer = (parent == NONE) | (spans.label[parent] != spans.label)
    operators = []
    for number, rows in groups(spans.label).items():
        calls = rows[measured[rows]]
        if len(calls):
            label = profile.labels[number]
            operators.append(
                Operator(
                    label,
                    "spans",
                    (number,),
                    calls=len(calls),
                    total_ns=int(spans.duration[calls[outer[calls]]].sum()),
                    self_ns=int(own[calls].sum()),
                    warmup_ns=int(warmup[number]),
                    flops=label.flops * len(calls),
                    call_ns=spans.duration[calls],
                )
            )
    return operators


def _from_totals(totals: OperatorTotals) -> list[Operator]:
    return [
        Operator(label, "spans", calls=calls, total_ns=ns, self_ns=ns, flops=label.flops * calls)
        for label, calls, ns in totals.rows
    ]


def _from_samples(profile: Profile) -> list[Operator]:
    """Estimates from the first event that counts time. Other events give rows without times."""
    if not profile.events:
        return []
    clocks = (n for n, event in enumerate(profile.events) if event.unit == "ns")
    event = profile.events[number := next(clocks, 0)]
    operators = []
    for label, rows in samples_in(profile, number).items():
        ns = int(event.weight[rows].sum()) if event.unit == "ns" else 0
        operators.append(
            Operator(profile.labels[label], "samples", (label,), total_ns=ns, self_ns=ns)
        )
    return operators


def _with_weights(profile: Profile, operators: list[Operator]) -> list[Operator]:
    if not operators or not profile.events:
        return operators
    operators = _linked_by_name(profile, operators)
    for number, event in enumerate(profile.events):
        samples = samples_in(profile, number)
        activity = activities(profile, event)
        for operator in operators:
            rows = np.concatenate([ids(), *(samples.get(n, ids()) for n in operator.label_ids)])
            split = sum_by(activity[rows], event.weight[rows], len(Activity))
            operator.weights[event.name] = int(split.sum())
            operator.spinning[event.name] = int(split[Activity.SPINNING])
            operator.waiting[event.name] = int(split[Activity.WAITING])
    return operators


def _linked_by_name(profile: Profile, operators: list[Operator]) -> list[Operator]:
    """Give a measured node the samples that symbols tie to its name, or to a type only it has."""
    owned = {number for operator in operators for number in operator.label_ids}
    loose = {profile.labels[n].name: n for n in samples_in(profile) if n not in owned}
    types = [operator.type for operator in operators]
    linked = []
    for operator in operators:
        number = loose.pop(operator.label.name, None)
        if number is None and operator.type in loose and types.count(operator.type) == 1:
            number = loose.pop(operator.type)
        extra = () if number is None else (number,)
        linked.append(replace(operator, label_ids=operator.label_ids + extra))
    return linked


def _combined(kind: str, nodes: list[Operator]) -> Operator:
    def shared(values: set[str]) -> str:
        return values.pop() if len(values) == 1 else ""

    def summed(tables: list[dict[str, int]]) -> dict[str, int]:
        return {event: sum(table[event] for table in tables) for event in tables[0]}

    label = SpanLabel(
        kind,
        nodes[0].label.role,
        kind,
        shapes=shared({node.label.shapes for node in nodes}),
        backend=shared({node.label.backend for node in nodes}),
    )
    return Operator(
        label,
        nodes[0].source,
        tuple(number for node in nodes for number in node.label_ids),
        calls=sum(node.calls for node in nodes),
        total_ns=sum(node.total_ns for node in nodes),
        self_ns=sum(node.self_ns for node in nodes),
        warmup_ns=sum(node.warmup_ns for node in nodes),
        flops=sum(node.flops for node in nodes) if all(node.flops for node in nodes) else 0,
        call_ns=np.concatenate([node.call_ns for node in nodes]),
        weights=summed([node.weights for node in nodes]),
        spinning=summed([node.spinning for node in nodes]),
        waiting=summed([node.waiting for node in nodes]),
    )


def _heaviest_first(operators: list[Operator]) -> list[Operator]:
    def key(operator: Operator) -> tuple[int, int, str]:
        return -operator.self_ns, -next(iter(operator.weights.values()), 0), operator.label.name

    return sorted(operators, key=key)
