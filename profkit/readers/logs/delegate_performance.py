"""`report.json` of TFLite's Delegate Performance Benchmark, for latency or for accuracy.

Each model is a case, measured with the delegate under test. The references' figures come along
under names of their own, so that they show in a report and decide no comparison.
"""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from profkit.profile.metric_names import LATENCY, LOAD_TIME, WARMUP
from profkit.profile.profile import Metric, Profile
from profkit.readers.format import Format
from profkit.readers.logs.fields import number, objects
from profkit.readers.text import json_head, read_json, text_of

_NAMES = {
    "inference_latency_average": LATENCY,
    "initialization_latency": LOAD_TIME,
    "warmup_latency_average": WARMUP,
    "startup_overhead_latency": "startup_overhead",
}
_UNITS = {
    "us": ("ns", 1e3),
    "kb": ("bytes", 1 << 10),
    "mebibyte": ("bytes", 1 << 20),
    "megabyte": ("bytes", 1e6),
}
_OK = "ok"  # 0 if the model's own accuracy checks pass, else 1.
_JUDGED = (LATENCY, "startup_overhead", _OK)
_FOLDERS = re.compile(r"(?<=\()/.*/")


def _read(file: BinaryIO) -> Profile:
    document = read_json(file)
    profile = Profile()
    for report in objects(objects([document.value])[0].get("reports")):
        _add_model(profile, report)
    if not document.whole:
        profile.warn_of_damage("The report is cut short; the whole models are shown.")
    return profile


def _add_model(profile: Profile, report: dict[str, Any]) -> None:
    model, delegates = text_of(report.get("model")), objects(report.get("metrics"))
    if not delegates:
        raise ValueError(f"{model:.40} was measured with no delegate")
    target, *references = delegates
    profile.setting["backend"] = _name(target).partition(" ")[0]
    if not (metrics := list(_metrics(model, target))):
        limits = objects([report.get("max_regression_percentage_allowed", {})])[0]
        name, unit = (_OK, "") if _OK in limits else (LATENCY, "ns")
        metrics = [Metric(model, name, unit, (), f"it did not run with {_name(target)}")]
    profile.metrics += metrics

    for reference in references:
        profile.metrics += [
            metric._replace(name=f"{metric.name} of {_name(reference)}")
            for metric in _metrics(model, reference)
            if metric.name in _JUDGED
        ]
        if (result := reference.get("result")) in ("FAIL", "PASS_WITH_WARNING"):
            message = f"The app's verdict on {model} against {_name(reference)} is {result}."
            profile.warn("app-verdict", message)


def _name(delegate: dict[str, Any]) -> str:
    """`GPU (gpu.json)`. The settings file's folder differs from run to run."""
    return _FOLDERS.sub("", text_of(delegate.get("delegate_identifier"))[:1000])


def _metrics(model: str, delegate: dict[str, Any]) -> Iterator[Metric]:
    (entries,) = objects([delegate.get("metrics")])
    for key, entry in zip(map(text_of, entries), objects(list(entries.values())), strict=True):
        # The value is left out where a reference failed.
        if entry.get("value") is None:
            continue
        stem, _, suffix = key.rpartition("_")
        name, (unit, scale) = (stem, _UNITS[suffix]) if suffix in _UNITS else (key, ("", 1))
        value = number(number(entry["value"]) * scale)
        if value >= 0 or name != "model_size":  # -1 for a model inside the APK.
            yield Metric(model, _NAMES.get(name, name), unit, (value,), averaged="average" in name)


def _matches(head: bytes) -> bool:
    return b'"delegate_identifier"' in head and json_head(head).startswith("{")


FORMAT = Format("Delegate Performance Benchmark report", _matches, _read)
