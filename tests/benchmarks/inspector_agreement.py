"""The runner's operator times beside those of ExecuTorch's own ETDump and Inspector.

    python tests/benchmarks/inspector_agreement.py MODEL.pte [ROUNDS] [ITERATIONS]

The two cannot watch the same inference, so they take turns, on one thread, and medians are
compared. The model must take one float tensor. Needs the `export` extra.
"""

import platform
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from executorch.devtools import Inspector
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime

from profkit.analysis.operators import break_down
from profkit.profile.timeline import Role
from profkit.runs.detection import read_file
from profkit.runtimes.executorch.build import build_runner
from profkit.runtimes.runner import RunnerOptions, Target
from profkit.tools.progress import Progress

WHOLE = "whole inference"


def from_runner(model, iterations, folder):
    runner = build_runner(Target(platform.machine()), RunnerOptions(), Progress())
    flags = ["--threads=1", "--warmup=1", f"--iterations={iterations}", "--save-outputs"]
    subprocess.check_output([runner, model, *flags], env={"PROFKIT_RESULTS": str(folder)})
    breakdown = break_down(read_file(*folder.glob("*.spans")))
    operators = [row for row in breakdown.operators if row.label.role is Role.OPERATOR]
    return {WHOLE: breakdown.latencies_ns} | {row.label.name: row.call_ns for row in operators}


def from_inspector(model, iterations, folder):
    _unsafe_reset_threadpool(1)
    program = Runtime.get().load_program(model, enable_etdump=True, debug_buffer_size=0)
    method = program.load_method("forward")
    for _ in range(1 + iterations):
        method.execute([torch.from_numpy(np.load(folder / "input-0.npy"))])
    program.write_etdump_result_to_file(str(folder / "etdump"), str(folder / "debug"))
    times = {}
    for event in Inspector(str(folder / "etdump")).event_blocks[-1].events:
        if name := node_name(event):
            times[name] = np.array(event.perf_data.raw[1:]) * 1e6
    return times


def node_name(event):
    if event.name == "Method::execute":
        return WHOLE
    if event.name.startswith("native_call_"):
        return f"{event.name.removeprefix('native_call_')} #{event._instruction_id}"
    return event.is_delegated_op and f"{event.name} @{event._instruction_id}"


def main(model, rounds=10, iterations=5):
    ours, theirs = defaultdict(list), defaultdict(list)
    for _ in range(int(rounds)):
        with tempfile.TemporaryDirectory() as folder:
            for times, measure in ((ours, from_runner), (theirs, from_inspector)):
                for name, values in measure(model, int(iterations), Path(folder)).items():
                    times[name].extend(values)

    unshared = sorted(ours.keys() ^ theirs.keys())
    print(f"{len(ours) - 1} operators; in only one of the two: {unshared or 'none'}")
    names = [name for name in ours if name in theirs]
    a, b = (np.array([np.median(times[name]) for name in names]) for times in (ours, theirs))
    print(f"inference: {a[0] / 1e6:.2f} ms, {a[0] / b[0]:.3f}x the Inspector's {b[0] / 1e6:.2f} ms")
    a, b = a[1:], b[1:]
    heavy = b > 0.01 * b.sum()
    ratios = a[heavy] / b[heavy]
    print(f"the {heavy.sum()} operators above 1%: {ratios.min():.3f}x to {ratios.max():.3f}x")
    gaps = 100 * abs(a / a.sum() - b / b.sum())
    print(f"largest difference in share: {gaps.max():.2f} points, in {names[1 + gaps.argmax()]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
