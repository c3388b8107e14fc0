import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profkit as api
from profkit.capture.usage import parse_usage
from profkit.profile.disturbance import Disturbance

REPORT = """started 7
first 100.00 cpu  100 0 0 500 0 0 0 10 0 0
thread ffffffff,ffffffff 3000000000 1000000000 40
thread ffffffff,ffffffff 1000000000 500000000 9
last 104.00 cpu  900 0 0 500 0 0 0 90 0 0
done 0
"""


def test_the_threads_are_summed_and_get_their_share_of_stolen_time():
    assert parse_usage(REPORT, cores=2) == Disturbance(
        4, 2, running=4, runnable=1.5, stolen=0.4, others=4
    )
    assert parse_usage(REPORT.replace("104.00", "100.05"), cores=2) is None


@given(st.data())
def test_a_report_with_any_part_missing_gives_a_share_or_nothing(data):
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(REPORT))] * 2)))
    found = parse_usage(REPORT[:start] + REPORT[end:], cores=2)
    assert found is None or 0 <= found.loss <= 1 <= found.stretch


@pytest.mark.parametrize(
    ("disturbance", "loss"),
    [
        (Disturbance(10, 8, running=2.9, runnable=7.1), 0.71),
        (Disturbance(10, 2, running=20, runnable=60), 0),
        (Disturbance(10, 8, running=0.1, runnable=0.1), 0.01),
        (Disturbance(10, 2, running=8, runnable=0, stolen=2), 0.2),
    ],
    ids=["a shared core", "its own eight threads", "mostly asleep", "a busy hypervisor"],
)
def test_only_time_that_other_work_took_is_lost(disturbance, loss):
    assert disturbance.loss == pytest.approx(loss)


def test_a_benchmark_that_shares_its_core_says_so(tmp_path):
    core = min(os.sched_getaffinity(0))
    loop = ["taskset", "-c", str(core), "sh", "-c", "while :; do :; done"]
    work = [sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"]
    # The scheduler shares a core among sessions, and the benchmark has one of its own.
    rivals = [subprocess.Popen(loop, start_new_session=True) for _ in range(2)]
    try:
        report = api.record(
            work, device="local", profiler="none", cores=str(core), output=tmp_path / "run"
        )
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()

    [launch] = report.to_dict()["launches"]
    assert launch["disturbance"]["cores"] == 1
    assert launch["disturbance"]["loss"] > 0.4
    assert "disturbed" in {notice.code for notice in report.warnings}
    assert "lost waiting for a core" in report.render(warnings=False)


def test_threads_that_crowd_one_core_of_an_idle_device_are_not_other_work():
    threads = "thread ff 1000000 0 1\n" + "thread 80 1000000000 3000000000 9\n" * 4
    idle = f"first 100.00 cpu  0 0 0 0 0 0 0 0\n{threads}last 104.00 cpu  400 0 0 2800 0 0 0 0\n"

    assert parse_usage(idle, 8).loss == 0
