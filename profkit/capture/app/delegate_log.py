"""The Delegate Performance Benchmark's latencies, from its log.

Its own build is not debuggable, which puts its report out of reach. The log has the timings of
every model with every delegate, and read as one benchmark's output they would be pooled.
"""

import json
import posixpath
import re

from profkit.profile.metric_names import LATENCY, LOAD_TIME, WARMUP
from profkit.readers.logs.fields import NUMBER

_RUNNING = re.compile(r"Running latency benchmark with model: (.+?), settings: (.+?), args: ")
_TARGET = re.compile(r"Latency benchmark result for (.+): \w+")
_LABELS = {LATENCY: "Inference (avg)", LOAD_TIME: "Init", WARMUP: "Warmup (avg)"}


def metric_lines(log: str) -> str:
    """Named as the report's are. Empty unless every model ran with the delegate under test."""
    _, *pieces = _RUNNING.split(log)
    if not (target := _TARGET.search(log)) or target[1] not in pieces[1::3]:
        return ""
    lines = []
    for model, settings, output in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        is_target = settings == target[1]
        names = {name: name for name in _LABELS}
        if not is_target:
            names = {LATENCY: f"{LATENCY} of {posixpath.basename(settings)}"}
        for figure, name in names.items():
            label = re.escape(_LABELS[figure])
            if found := re.search(rf"Inference timings in us: .*?{label}: ({NUMBER})", output):
                value = float(found[1])
                lines.append({"profkit_metric": name, "case": model, "value": value, "unit": "us"})
            elif is_target:
                return ""
    return "".join(f"{json.dumps(line)}\n" for line in lines)
