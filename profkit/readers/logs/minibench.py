"""`benchmark_results.json` of minibench, ExecuTorch's Android benchmark app."""

from typing import Any, BinaryIO

from profkit.profile.metric_names import LATENCY, LOAD_TIME
from profkit.profile.profile import Metric, Profile
from profkit.readers.format import Format
from profkit.readers.logs.fields import number, objects
from profkit.readers.text import json_head, read_json, text_of

_NAMES = {
    "avg_inference_latency": LATENCY,
    "trimmean_inference_latency": "trimmed_latency",
    "model_load_time": LOAD_TIME,
    "ram_pss_usage": "pss_growth",  # From before loading; no peak.
}
_UNITS = {"ms)": ("ns", 1e6), "mb)": ("bytes", 1 << 20)}


def _read(file: BinaryIO) -> Profile:
    document = read_json(file)
    profile = Profile()
    for row in objects(document.value):
        case, value = _case(row.get("benchmarkModel")), number(row.get("actualValue"))
        name, _, suffix = text_of(row.get("metric")).partition("(")
        if name != "load_status":
            unit, scale = _UNITS.get(suffix, (suffix.removesuffix(")"), 1))
            values, averaged = (number(value * scale),), name.endswith("_inference_latency")
            metric = Metric(case, _NAMES.get(name, name), unit, values, averaged=averaged)
            profile.metrics.append(metric)
        elif value:
            error = f"the model did not load (ExecuTorch error {int(value):#x})"
            profile.metrics.append(Metric(case, LATENCY, "ns", (), error))
    if not document.whole:
        profile.warn_of_damage("minibench's results are cut short; the whole rows are shown.")
    return profile


def _case(model: Any) -> str:
    """The model's file name, which the app has cut in three."""
    (model,) = objects([model])
    parts = (model.get(key) for key in ("name", "backend", "quantization"))
    return "_".join(map(text_of, filter(None, parts)))


def _matches(head: bytes) -> bool:
    return b'"benchmarkModel"' in head and json_head(head).startswith("[")


FORMAT = Format("minibench results", _matches, _read)
