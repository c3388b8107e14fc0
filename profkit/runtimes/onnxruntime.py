"""ONNX Runtime's profile: a Chrome trace, in microseconds since the session began."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from profkit.profile.columns import NONE, Interner, ids, ints
from profkit.profile.metric_names import CASE, LOAD_TIME
from profkit.profile.profile import Metric, Profile
from profkit.profile.timeline import Role, SpanLabel, Spans, Thread
from profkit.readers.format import Format
from profkit.readers.logs.fields import flops_of, number, objects, signature
from profkit.readers.text import json_head, read_json, text_of
from profkit.runtimes.invocation import Instrumentation, Invocation
from profkit.runtimes.runtime import Kernels, ModelFormat, Runtime

_SIGNATURE = re.compile(r'"(session_initialization|model_loading_(uri|array|proto)|model_run)"')
_CATEGORY = re.compile(r'"cat"\s*:\s*"Session"')
_KERNEL_TIME = "_kernel_time"
_SHAPES = ("input_type_shape", "output_type_shape")
_RUN = SpanLabel("model_run", Role.INFERENCE)
_PERF_TEST = "onnxruntime_perf_test"
_COMPUTE = re.compile(r"onnxruntime::(?:\w+::)?(\w+)(?:<[^()]*>)?::Compute(?:\(|$)")
_SPINNING = re.compile(r"^onnxruntime::concurrency::(SpinPause|.*::(WorkerLoop|EndParallelSec))")
_CONTROL_FLOW = ("If", "Loop", "Scan")


def _matches(head: bytes) -> bool:
    if b'"Session"' not in head:
        return False
    text = json_head(head)
    return text.startswith("[") and bool(_CATEGORY.search(text) and _SIGNATURE.search(text))


def _read(file: BinaryIO) -> Profile:
    events, whole = read_json(file)
    events = [event for event in objects(events) if event.get("ph") == "X"]
    calls: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for event in events:
        calls.setdefault(_identity(event), []).append(_node_arguments(event))
    labels, threads = Interner[SpanLabel](), Interner[Thread]()
    label_of = {
        (name, kind): labels[_label(name, kind, own)] for (name, kind), own in calls.items()
    }
    # An event is written when it ends, so the outer of two with equal times comes last.
    events.reverse()

    def thread_of(event: dict[str, Any]) -> int:
        pid, tid = ids(int(number(event.get(key, NONE))) for key in ("pid", "tid")).tolist()
        return threads[Thread(pid, tid)]

    profile = Profile()
    profile.spans = Spans(
        ids(label_of[_identity(event)] for event in events),
        ids(map(thread_of, events)),
        ints(round(number(event.get("ts")) * 1000) for event in events),
        ints(round(number(event.get("dur")) * 1000) for event in events),
    )
    profile.labels, profile.threads = list(labels), list(threads)
    _add_load_time(profile)
    if not whole:
        profile.warn_of_damage("The profile is cut short; its whole events are shown.")
    return profile


def _node_arguments(event: dict[str, Any]) -> dict[str, Any]:
    """Empty for an event that is no node's."""
    args = event.get("args")
    return args if event.get("cat") == "Node" and isinstance(args, dict) else {}


def _identity(event: dict[str, Any]) -> tuple[str, str]:
    return text_of(event.get("name", "")), text_of(_node_arguments(event).get("op_name", ""))


def _label(name: str, kind: str, calls: list[dict[str, Any]]) -> SpanLabel:
    """A node has one label, even if its shapes change from call to call."""
    first = calls[0]
    if not first or not name.endswith(_KERNEL_TIME):
        return _RUN if name == _RUN.name else SpanLabel(name, Role.OTHER)
    inputs, outputs = (_shapes(first.get(key)) for key in _SHAPES)
    fixed = all(call.get(key) == first.get(key) for call in calls for key in _SHAPES)
    # A provider that compiles part of the graph runs it as one node, named after itself.
    compiled = "ExecutionProvider_" in name
    return SpanLabel(
        name.removesuffix(_KERNEL_TIME),
        Role.DELEGATE if compiled else Role.OPERATOR,
        kind,
        ("" if fixed else "at first ") + signature(inputs, outputs),
        text_of(first.get("provider", "")).removesuffix("ExecutionProvider"),
        _flops(kind, inputs, outputs) if fixed else 0,
    )


def _shapes(typed: object) -> list[list[int]]:
    """From `[{"float": [1, 3, 64, 64]}]`."""
    shapes = (shape for each in objects(typed or []) for shape in each.values())
    return [[int(number(size)) for size in shape] for shape in shapes if isinstance(shape, list)]


def _flops(kind: str, inputs: list[list[int]], outputs: list[list[int]]) -> int:
    """A packed weight is left out of the inputs, so it may not be known."""
    if not inputs or not inputs[0] or not outputs or 0 in outputs[0]:
        return 0
    if kind == "MatMul":
        return flops_of(*outputs[0], inputs[0][-1])
    if kind == "Gemm" and outputs[0]:
        return flops_of(*inputs[0], outputs[0][-1])
    if kind in ("Conv", "FusedConv") and len(inputs) > 1 and len(inputs[1]) > 2:
        return flops_of(*outputs[0], *inputs[1][1:])
    return 0


def _add_load_time(profile: Profile) -> None:
    loading = [
        number
        for number, label in enumerate(profile.labels)
        if label.name.startswith(("model_loading", "session_initialization"))
    ]
    if ns := int(profile.spans.duration[np.isin(profile.spans.label, loading)].sum()):
        profile.metrics.append(Metric(CASE, LOAD_TIME, "ns", (float(ns),)))


def _instrument(invocation: Invocation) -> Instrumentation | None:
    position = invocation.position_of(_PERF_TEST)
    if position is None and invocation.mentions("perf_test [options...] model_path"):
        position = 0
    if position is None or invocation.flag("p") is not None:
        return None
    return Instrumentation(
        "ONNX Runtime: turning on its profile of each node (-p).",
        ["-p", f"{invocation.results}/onnxruntime"],
        insert_at=position + 1,  # Android's getopt stops at the model's path.
    )


def _review(invocation: Invocation, results: Sequence[Profile]) -> None:
    """The perf test's first run is its warm-up, which the profile does not mark."""
    if not invocation.runs(_PERF_TEST):
        return
    for profile in (profile for profile in results if _RUN in profile.labels):
        spans = profile.spans
        runs = np.flatnonzero(spans.label == profile.labels.index(_RUN))
        if len(runs) > 1:
            label = spans.label.copy()
            label[runs[spans.start[runs].argmin()]] = len(profile.labels)
            profile.labels.append(_RUN._replace(role=Role.WARMUP))
            profile.spans = replace(spans, label=label)


def _operator_in(function: str) -> str | None:
    found = _COMPUTE.match(function)
    return found[1] if found and found[1] not in _CONTROL_FLOW else None


RUNTIME = Runtime(
    "ONNX Runtime",
    ModelFormat((".onnx", ".ort")),
    instrument=_instrument,
    result_flags={"p": "{}_*.json"},  # It adds the time.
    formats=[Format("ONNX Runtime profile", _matches, _read)],
    kernels=Kernels(_operator_in, _SPINNING),
    review=_review,
    backend_in=lambda invocation: invocation.flag("e") or "cpu",
)
