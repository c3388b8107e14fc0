"""The operator table's columns. One entry here reaches the JSON, the text, the page and its CSV.

Shares and what comes from samples depend on the page's filters, so each output works those out.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from profkit.analysis.operators import Operator
from profkit.render.units import quantity


class Column(NamedTuple):
    key: str
    value: Callable[[Operator], Any]
    title: str = ""  # Empty for a value that gets no column of its own in a table.
    kind: Literal["time", "per inference", "number", "text"] = "text"
    hint: str = ""
    in_text: bool = True  # A terminal has less room than the page.

    def cell(self, operator: Operator, inferences: int) -> str:
        value = self.value(operator)
        if self.kind == "time":
            return quantity(value, "ns")
        if not value or self.kind == "text":
            return value or ""
        return f"{value / inferences:.6g}" if self.kind == "per inference" else f"{value:.3g}"


_P50, _P95 = "The median call, with nested operators", "The 95th percentile of the calls"
_WARM_UP = "Self time in all of warm-up, which no other column includes"
COLUMNS = (
    Column("name", lambda op: op.label.name),
    Column("type", lambda op: op.type, "Type", in_text=False),
    Column("source", lambda op: op.source),
    Column("calls", lambda op: op.calls, "Calls", "per inference"),
    Column("total_ns", lambda op: op.total_ns),
    Column("self_ns", lambda op: op.self_ns),
    Column("p50_ns", lambda op: op.percentile_ns(50), "p50", "time", _P50),
    Column("p95_ns", lambda op: op.percentile_ns(95), "p95", "time", _P95),
    Column("gflops", lambda op: op.gflops, "GFLOP/s", "number"),
    Column("warmup_ns", lambda op: op.warmup_ns, "Warm-up", "time", _WARM_UP, in_text=False),
    Column("backend", lambda op: op.label.backend, "Backend"),
    Column("shapes", lambda op: op.label.shapes, "Shapes"),
)


def operator_fields(operator: Operator) -> dict[str, Any]:
    return {column.key: column.value(operator) for column in COLUMNS}
