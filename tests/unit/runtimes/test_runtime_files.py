"""What holds for every runtime's files: however they are saved, and however they are damaged."""

import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from profkit.errors import InputError
from tests.fuzz import damage
from tests.support import needs
from tests.support.runtimes import load

TEXTS = [
    "gbench/single.json",
    "gbench/reps5.console.txt",
    "iree/dispatch_statistics.json",
    "iree/dispatch_statistics.console.txt",
    "iree/device_statistics.console.txt",
    "iree/task.ireeperf.jsonl",
    "iree/task.dispatch.jsonl",
    "litert/cnn_delegate.op_summary.txt",
    "litert/litert_benchmark.console.txt",
    "litert/litert_benchmark.json",
    "onnxruntime/if_subgraph.json",
]


def summary(analysis):
    rows = [(row.label, row.calls, row.self_ns) for row in analysis.breakdown.operators]
    return rows, analysis.metrics, analysis.profile.warnings


def damaged(data):
    return st.randoms(use_true_random=True).map(lambda random: damage.damaged(data, random))


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_saved_from_logcat_on_windows_reads_as_the_clean_one(tmp_path, name):
    clean = needs.recording(f"{name}")
    lines = [
        "$ adb shell ./bench",
        "[INFO] warming up",
        "",
        *clean.read_text().splitlines(),
        "done",
    ]
    saved = "".join(
        f"12-25 11:31:25.004  812  812 I bench   : \x1b[32m{x}\x1b[0m\r\n" for x in lines
    )
    (tmp_path / "saved").write_bytes(saved.encode("utf-8-sig"))
    assert summary(load(tmp_path / "saved")) == summary(load(clean))


@pytest.mark.parametrize("name", [name for name in TEXTS if name.endswith(".json")])
def test_json_with_sorted_keys_reads_as_the_original(tmp_path, name):
    original = needs.recording(f"{name}")
    (tmp_path / "sorted").write_text(json.dumps(json.loads(original.read_text()), sort_keys=True))
    assert summary(load(tmp_path / "sorted")) == summary(load(original))


@pytest.mark.parametrize("name", [*TEXTS, "executorch/cnn_xnnpack.etdump"])
@settings(max_examples=15)
@given(st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path, name, data):
    original = needs.recording(f"{name}").read_bytes()
    (tmp_path / "damaged").write_bytes(data.draw(damaged(original)))
    with suppress(InputError):
        analysis = load(tmp_path / "damaged")
        assert all(row.self_ns >= 0 for row in analysis.breakdown.operators)


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_model_leaves_the_times_alone(tmp_path, data):
    capture = needs.recording("executorch/mm_portable.etdump")
    (tmp_path / "pte").write_bytes(data.draw(damaged(capture.with_suffix(".pte").read_bytes())))
    with suppress(InputError):  # Without its signature it is no model.
        assert load(capture, tmp_path / "pte").breakdown.operators[0].self_ns == 1_052_381


def test_importing_the_runtimes_brings_in_no_parser():
    code = "import sys, profkit.runtimes; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"elftools", "google.protobuf", "flatbuffers"} & set(imported)
