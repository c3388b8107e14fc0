"""Recordings that Linux perf makes here and now, against `perf script`."""

import re
import subprocess
import time
from collections import Counter

import pytest

import profkit
from tests.support.needs import tool
from tests.support.programs import PROGRAMS, build, run


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    output = tmp_path_factory.mktemp("perf") / "subject"
    return build(PROGRAMS / "subject.c", output, "-fno-omit-frame-pointer")


def record_command(*options):
    return [tool("perf"), "record", "-q", "-N", "--no-bpf-event", "-g", "-F", "2000", *options]


@pytest.mark.parametrize("mode", ["file", "zstd", "pipe", "two events"])
def test_samples_and_functions_agree_with_perf_script(subject, tmp_path, mode):
    data = tmp_path / "perf.data"
    options = ["-e", "cpu-clock:u,task-clock:u" if mode == "two events" else "cpu-clock:u"]
    options += {"zstd": ["-z", "-o", data], "pipe": ["-o", "-"]}.get(mode, ["-o", data])
    shell = ["sh", "-c", f"{subject} burn 200 & {subject} markers >/dev/null; wait"]
    piped = subprocess.run([*record_command(*options), *shell], check=True, stdout=subprocess.PIPE)
    if mode == "pipe":
        data.write_bytes(piped.stdout)

    report = profkit.load(data, symbols=[subject], filters=profkit.Filters(inlines=False))
    events = report.to_dict()["events"]

    script = run("perf", "script", "-i", data, "-G", "-F", "tid,period,event,ip,sym")
    rows = re.findall(r"^ *(\d+) +(\d+) +(\S+): +\w+ (.*)$", script, re.MULTILINE)
    assert [event["name"] for event in events] == options[1].split(",")
    for event in events:
        own = [row for row in rows if row[2] == event["name"]]
        threads = {thread["tid"]: thread["samples"] for thread in event["threads"]}
        assert threads == Counter(int(tid) for tid, *_ in own)
        functions = {function["name"]: function["self"] for function in event["functions"]}
        for name in ("burn", "matmul", "relu"):
            assert functions[name] == sum(int(period) for _, period, _, sym in own if sym == name)


def test_a_killed_perf_leaves_its_samples(subject, tmp_path):
    data = tmp_path / "perf.data"
    options = ["-e", "cpu-clock:u", "-m", "4", "-o", data]
    perf = subprocess.Popen([*record_command(*options), subject, "burn", "3000"])
    while perf.poll() is None and not (data.exists() and data.stat().st_size > 50_000):
        time.sleep(0.02)
    perf.kill()
    perf.wait()

    report = profkit.load(data, symbols=[subject])

    assert report.to_dict()["events"][0]["functions"][0]["name"] == "burn"
    assert "damaged-file" in {notice.code for notice in report.warnings}
