"""The example benchmark, against the totals that it times for itself."""

import re
import subprocess

import pytest

from profkit.analysis.operators import break_down
from profkit.runs.detection import read_file
from profkit.runtimes.runner import INCLUDE
from tests.support import needs


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    binary = tmp_path_factory.mktemp("example") / "tiny_model"
    source = needs.REPOSITORY / "examples" / "tiny_model" / "tiny_model.cc"
    flags = ["-O2", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{INCLUDE}"]
    subprocess.run([needs.tool("c++"), *flags, source, "-o", binary], check=True)
    return binary


def test_spans_enclose_the_programs_own_timers(tiny_model, tmp_path):
    command = [tiny_model, "--iterations=20", "--warmup", "2", "--threads", "1"]
    output = subprocess.check_output(command, env={"PROFKIT_RESULTS": str(tmp_path)}, text=True)
    own = {name: int(ns) for name, ns in re.findall(r"^(\w+) +(\d+) ns$", output, re.MULTILINE)}

    profile = read_file(*tmp_path.iterdir())
    breakdown = break_down(profile)
    operators = {operator.label.name: operator for operator in breakdown.operators}
    assert operators.keys() == own.keys() == {"conv2d", "matmul", "layer_norm", "softmax"}
    assert all(operators[name].total_ns >= ns for name, ns in own.items())
    assert sum(own.values()) == pytest.approx(breakdown.inference_ns, rel=0.1)
    assert breakdown.inferences == operators["matmul"].calls == 20
    assert operators["matmul"].label.flops == 2 * (48 * 48) * 32 * 96
    names = [metric.name for metric in profile.metrics]
    assert names == ["load_time", "first_inference", "peak_memory"]


@pytest.mark.parametrize("flag", ["--slow=relu=2", "--slow=matmul", "--threads=0", "--fast=1"])
def test_a_bad_flag_prints_the_usage(tiny_model, flag):
    done = subprocess.run([tiny_model, flag], capture_output=True, text=True)
    assert done.returncode == 2
    assert "usage:" in done.stderr
