"""The result files of minibench and of TFLite's Delegate Performance Benchmark."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profkit
from profkit.errors import InputError
from tests.support.runtimes import load_text
from tests.unit.runtimes.test_runtime_files import damaged


def minibench(latency=12.5, status=0):
    model = {"backend": "xnnpack", "name": "mv3", "quantization": "q8"}
    values = {
        "avg_inference_latency(ms)": latency,
        "trimmean_inference_latency(ms)": 12.0,
        "model_load_time(ms)": 40.25,
        "load_status": float(status),
        "ram_pss_usage(mb)": 1.5,
        "token_per_sec": 31.0,
    }
    rows = [
        {"actualValue": value, "benchmarkModel": model, "metric": name, "targetValue": 0.0}
        for name, value in values.items()
        if not status or "load" in name
    ]
    return json.dumps(rows, separators=(",", ":"))


def delegate_report(target, reference, result="PASS", limit="inference_latency_average_us"):
    def delegate(name, values, result):
        cells = {key: {"regression": "N/A", "result": "N/A"} for key in target}
        for key, value in values.items():
            cells[key]["value"] = value
        return {"delegate_identifier": name, "result": result, "metrics": cells}

    model = {
        "model": "mobilenet",
        "result": result,
        "metrics": [
            delegate("GPU (/data/local/tmp/gpu.json)", target, "N/A"),
            delegate("NONE (default_delegate)", reference, result),
        ],
        "max_regression_percentage_allowed": {limit: 5},
    }
    return json.dumps({"name": "report", "reports": [model], "result": result}, indent=4)


def latencies(microseconds=2000):
    return {
        "model_size_megabyte": -1e-6,
        "initialization_latency_us": 500,
        "warmup_latency_average_us": 2100,
        "inference_latency_average_us": microseconds,
        "overall_memory_max_rss_mebibyte": 0.5,
        "startup_overhead_latency_us": 600,
    }


ACCURACY = {"mse(average)": 0.25, "ok": 1, "max_memory_kb": 2}
FILES = [
    minibench(),
    delegate_report(latencies(), latencies(3000)),
    delegate_report(ACCURACY, {"ok": 0}, "FAIL", "ok"),
]


def figures(analysis):
    return {(m.case, m.name, m.unit): m.error or m.values[0] for m in analysis.metrics}


def codes(analysis):
    return [notice.code for notice in analysis.profile.warnings]


def test_minibench_results_come_in_profkits_names_and_units(tmp_path):
    assert figures(load_text(tmp_path, minibench())) == {
        ("mv3_xnnpack_q8", "latency", "ns"): 12_500_000,
        ("mv3_xnnpack_q8", "trimmed_latency", "ns"): 12_000_000,
        ("mv3_xnnpack_q8", "load_time", "ns"): 40_250_000,
        ("mv3_xnnpack_q8", "pss_growth", "bytes"): 1_572_864,
        ("mv3_xnnpack_q8", "token_per_sec", ""): 31,
    }


def test_a_model_that_minibench_could_not_load_is_a_failed_case(tmp_path):
    analysis = load_text(tmp_path, minibench(status=0x14))
    assert "error 0x14" in figures(analysis)["mv3_xnnpack_q8", "latency", "ns"]
    assert codes(analysis) == ["errored-case"]


def test_a_latency_report_gives_the_target_and_names_the_reference_apart(tmp_path):
    analysis = load_text(tmp_path, FILES[1])
    assert figures(analysis) == {
        ("mobilenet", "load_time", "ns"): 500_000,
        ("mobilenet", "warmup", "ns"): 2_100_000,
        ("mobilenet", "latency", "ns"): 2_000_000,
        ("mobilenet", "overall_memory_max_rss", "bytes"): 524_288,
        ("mobilenet", "startup_overhead", "ns"): 600_000,
        ("mobilenet", "latency of NONE (default_delegate)", "ns"): 3_000_000,
        ("mobilenet", "startup_overhead of NONE (default_delegate)", "ns"): 600_000,
    }
    assert (analysis.profile.setting["backend"], codes(analysis)) == ("GPU", [])


def test_an_accuracy_report_gives_ok_and_the_apps_verdict(tmp_path):
    analysis = load_text(tmp_path, FILES[2])
    assert figures(analysis) == {
        ("mobilenet", "mse(average)", ""): 0.25,
        ("mobilenet", "ok", ""): 1,
        ("mobilenet", "max_memory", "bytes"): 2048,
        ("mobilenet", "ok of NONE (default_delegate)", ""): 0,
    }
    assert codes(analysis) == ["app-verdict"]


@pytest.mark.parametrize(("limit", "name"), [("ok", "ok"), ("startup_overhead", "latency")])
def test_a_delegate_that_did_not_run_is_a_failed_case(tmp_path, limit, name):
    [metric] = load_text(tmp_path, delegate_report({}, {}, limit=limit)).metrics
    assert (metric.name, metric.error) == (name, "it did not run with GPU (gpu.json)")


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (minibench(10), minibench(11)),
        (delegate_report(latencies(2000), {}), delegate_report(latencies(2200), {})),
    ],
)
def test_two_result_files_compare(tmp_path, base, new):
    (tmp_path / "base").write_text(base)
    (tmp_path / "new").write_text(new)
    comparison = profkit.compare(tmp_path / "base", tmp_path / "new", policy="tflite").to_dict()
    [latency] = [row for row in comparison["metrics"] if row["name"] == "latency"]
    assert (latency["change"], comparison["verdict"]) == (pytest.approx(0.1), "regressed")


def test_the_tflite_policy_fails_an_accuracy_report_that_is_no_longer_ok(tmp_path):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_text(delegate_report(ACCURACY | {"ok": 0}, {"ok": 0}, limit="ok"))
    bad.write_text(FILES[2])
    assert not profkit.compare(good, bad, policy="tflite").passed
    assert profkit.compare(bad, good, policy="tflite").passed


@pytest.mark.parametrize("text", FILES, ids=["minibench", "latency", "accuracy"])
class TestEachFile:
    def test_saved_from_a_windows_terminal_it_reads_as_the_clean_one(self, tmp_path, text):
        saved = f"\ufeff$ adb shell run-as app cat result\n{text}\n$ ".replace("\n", "\r\r\n")
        assert figures(load_text(tmp_path, saved)) == figures(load_text(tmp_path, text))

    def test_cut_short_it_says_so(self, tmp_path, text):
        assert "damaged-file" in codes(load_text(tmp_path, text[:-25]))

    @given(st.data())
    def test_damaged_it_is_read_or_refused(self, tmp_path, text, data):
        (tmp_path / "damaged").write_bytes(data.draw(damaged(text.encode())))
        with suppress(InputError):
            json.loads(profkit.load(tmp_path / "damaged").render("json"))
