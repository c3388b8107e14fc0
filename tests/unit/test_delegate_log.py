import json

from hypothesis import given
from hypothesis import strategies as st

from profkit.capture.app.delegate_log import metric_lines

LINES = [
    "Running latency benchmark with model: mv1, settings: default_delegate, args: []",
    "Inference timings in us: Init: 1, First inference: 2, Warmup (avg): 3, Inference (avg): 4",
    "Running latency benchmark with model: mv1, settings: /w/gpu.json, args: []",
    "Inference timings in us: Init: 5, First inference: 6, Warmup (avg): 7, Inference (avg): 1e+06",
    "Latency benchmark result for /w/gpu.json: PASS",
]


def figures(lines):
    parsed = map(json.loads, metric_lines("\n".join(lines)).splitlines())
    return {line["profkit_metric"]: line["value"] for line in parsed}


def test_each_delegate_keeps_its_own_figures():
    expected = {"latency of default_delegate": 4, "latency": 1e6, "load_time": 5, "warmup": 7}
    assert figures(LINES) == expected


@given(st.sets(st.sampled_from(range(len(LINES)))))
def test_a_reference_never_stands_in_for_the_delegate_under_test(kept):
    found = figures(LINES[n] for n in sorted(kept))

    assert found.get("latency") == (1e6 if kept >= {2, 3, 4} else None)
    assert not found or "latency" in found
