"""The example workflows pass actionlint, and their scripts and the generated ones really run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import needs
from tests.support.cli import profkit
from tests.support.suites import EXAMPLES, reporting, statuses, write_suite

CI = needs.REPOSITORY / "examples" / "ci"
ACTION = CI / "actions" / "profkit-suite"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a script on PATH, where `profkit` already is."""

    def add(name, script):
        (tmp_path / "path" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "path" / name).chmod(0o755)

    (tmp_path / "path").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "path"), prepend=os.pathsep)
    add("profkit", f'exec "{sys.executable}" -m profkit "$@"')
    return add


def steps_of(path):
    document = yaml.safe_load(path.read_text())
    jobs = document["jobs"].values() if "jobs" in document else [document["runs"]]
    return [step for job in jobs for step in job.get("steps", [])]


def run_step(script, variables, status=0):
    """As a runner would. Returns the step's outputs."""
    files = {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary"}
    for name in files.values():
        Path(name).write_text("")
    env = os.environ | files | {"RUNNER_TEMP": str(Path.cwd()), "GITHUB_ACTION_PATH": str(ACTION)}
    done = subprocess.run(["bash", "-ec", script], env=env | variables, capture_output=True)
    assert done.returncode == status, done.stderr.decode()
    return dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())


def action(status=0, **inputs):
    declared = yaml.safe_load((ACTION / "action.yml").read_text())["inputs"]
    values = {name: each.get("default", "") for name, each in declared.items()} | inputs
    (step,) = (step for step in steps_of(ACTION / "action.yml") if "run" in step)
    variables = {k: values[v.split()[1].removeprefix("inputs.")] for k, v in step["env"].items()}
    return run_step(step["run"], variables, status)


def test_the_workflows_pass_actionlint_and_no_script_holds_an_expression():
    shellcheck = needs.conda_tool("shellcheck")
    shutil.copytree(CI, ".github")
    Path(".git").mkdir()

    subprocess.run([needs.conda_tool("actionlint"), f"-shellcheck={shellcheck}"], check=True)
    subprocess.run([shellcheck, ACTION / "run.sh"], check=True)
    scripts = [step["run"] for x in CI.rglob("*.yml") for step in steps_of(x) if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


def test_the_matrix_has_a_job_for_each_shard_with_its_devices_labels():
    arguments = [EXAMPLES / "iree.toml", "--preset=nightly", "--format=github"]
    jobs = json.loads(profkit("suite", "plan", *arguments).stdout)["include"]

    assert [(job["target"], job["shard"], job["labels"][1]) for job in jobs] == [
        ("pixel-4", "1/2", "pixel-4"),
        ("pixel-4", "2/2", "pixel-4"),
        ("galaxy-s20", "1/1", "galaxy-s20"),
    ]


@pytest.mark.usefixtures("program")
def test_the_action_plans_runs_and_merges(tmp_path):
    write_suite(tmp_path, {"good": reporting(100), "bad": "exit 1"}, "shards = 2")

    matrix = json.loads(action(command="plan", suite="suite.toml")["matrix"])
    for job, status in zip(matrix["include"], [4, 0], strict=True):
        action(status, command="run", suite="suite.toml", **job)
        shutil.move("profkit-result", f"profkit-parts/{job['name']}")
    url = action(4, command="merge", publish="store")["url"]

    assert sorted(statuses(Path(url.removeprefix("file://"))).values()) == ["failed", "measured"]
    assert "1 failed, 1 measured" in Path("summary").read_text("utf-8")
    action(2, command="plan", suite=str(EXAMPLES / "iree.toml"), binary="$(touch ran)")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("answer", "writer"), [("echo write", "true"), ("echo read", "false"), ("exit 1", "false")]
)
def test_only_write_access_lifts_the_limits_on_a_request(program, answer, writer):
    program("gh", answer)
    (step,) = steps_of(CI / "workflows" / "on-demand.yml")
    comment = "/benchmark $(id) binary\r\nwriter=true"

    outputs = run_step(step["run"], {"COMMENT": comment, "AUTHOR": "someone"})

    assert outputs == {"model": "$(id)", "binary": "binary", "writer": writer}


def test_the_buildkite_pipeline_runs_as_written(program, tmp_path):
    program("buildkite-agent", '[ "$1" != annotate ] || cat >annotation')
    path = write_suite(tmp_path, {"m": reporting(100)}, 'labels = ["queue=lab", "usb"]')
    path.rename("$it's.toml")

    pipeline = profkit("suite", "plan", "$it's.toml", "--format=buildkite").stdout
    steps = json.loads(pipeline)["steps"]
    for step in (step for step in steps if "command" in step):
        assert "$" not in step["command"].replace("$$", "")
        run_step(step["command"].replace("$$", "$"), {"PROFKIT_PUBLISH": "my store"})

    assert steps[0]["agents"] == {"queue": "lab", "usb": "true"}
    assert "1 measured" in Path("annotation").read_text("utf-8")
    assert list(tmp_path.glob("my store/*/result/index.html"))
