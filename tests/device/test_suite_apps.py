"""A suite that holds a shell run and an app run, against the stand-ins for the framework."""

import json
from pathlib import Path

from tests.support.cli import profkit
from tests.support.framework import MINIBENCH, build_apk, build_library, framework_on
from tests.support.suites import statuses

SUITE = """
format = 1
[runners.shell]
command = ["cat", "{model}"]
[runners.minibench]
app = { package = "minibench", apk = "minibench.apk" }
command = ["{model}", "--ei", "num_iter", "5"]
[models]
in-shell = { source = "mv3.pte", runner = "shell" }
in-app = { source = "mv3.pte", runner = "minibench" }
[runs.once]
profiler = "none"
launches = 0
"""


def test_a_suite_holds_both_kinds_of_run(phone, tmp_path_factory):
    library = build_library(Path("libmodel.so").absolute())
    apk = build_apk(Path("minibench.apk"), library, MINIBENCH, [".BenchmarkActivity"])
    Path("mv3.pte").write_bytes(b"\0\0\0\0ET12")
    Path("suite.toml").write_text(SUITE)

    with framework_on(phone, tmp_path_factory.mktemp("framework")):
        profkit("suite", "run", "suite.toml", "-o", "out")

    assert list(statuses(Path("out")).values()) == ["measured"] * 2
    manifests = sorted(Path("out/cases").glob("*/run.json"))
    assert [json.loads(path.read_text())["launch_mode"] for path in manifests] == ["app", "shell"]
    assert f"--app=minibench --apk={apk.resolve()}" in profkit("suite", "plan", "suite.toml").stdout
