"""Planted secrets, from a recording to a dashboard of what was published."""

from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

import profkit as api
from profkit.dashboard.summary import load_summary
from tests.support import secrets
from tests.support.cli import profkit
from tests.support.needs import tool
from tests.support.programs import HOST


@pytest.fixture(autouse=True)
def _inherited(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secrets.INHERITED)
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / "cache"))


def test_no_planted_secret_is_saved_published_or_shown(target, subject_for, tmp_path):
    work = "markers" if target.phone else "burn 40"
    words = secrets.arguments(subject_for(target.toolchain), work)

    with secrets.other_app(target.phone) if target.phone else nullcontext():
        done = profkit("record", "-d", target.serial, "-o", "run", "--publish", "store", *words)
    profkit("dashboard", (tmp_path / "store").as_uri(), "-o", "dashboard.html")

    Path("printed").write_text(done.stdout + done.stderr)
    assert secrets.leaks("run", "store", "dashboard.html", "printed") == set()
    data = api.load("run").to_dict()
    assert "main" in {function["name"] for function in data["events"][0]["functions"]}
    if target.phone:
        assert {operator["name"] for operator in data["operators"]} == {"matmul", "relu"}
        assert "other processes" in {thread["name"] for thread in data["running"]}
    old = secrets.released_runs(tmp_path) / ("phone" if target.phone else "local")
    cases = [load_summary(run).labels["case"].replace("arm/", "") for run in (old, Path("run"))]
    assert cases[0] == cases[1]


@pytest.mark.parametrize(
    "failing", ['[ "$1" = script ] && exit 1', 'case "$*" in *sampled) s=9;; esac']
)
def test_no_stack_memory_stays_when_perf_fails(subject_for, tmp_path, monkeypatch, failing):
    (wrapper := tmp_path / "perf").write_text(
        f'#!/bin/sh\n{failing}\n{tool("perf")} "$@" && exit $s'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    with suppress(api.DeviceError):
        api.record([subject_for(HOST), "burn", "40"], device="local", output="run")

    report = api.load("run")
    assert report.to_dict()["events"][0]["functions"][0]["name"] == "burn"
    assert "stacks-not-unwound" in {warning.code for warning in report.warnings}
    assert secrets.leaks("run") == set()
