"""A suite's gate passes only what it measured, and all its outputs say the same."""

import json
import shutil
from pathlib import Path

import pytest
from junitparser import JUnitXml

from profkit.suite import summary
from profkit.suite.gating import Baseline
from profkit.suite.result import SuiteResult
from tests.support.cli import invoke
from tests.support.suites import by_model, reporting, run_suite, write_suite

MODELS = {"a": reporting(100), "b": reporting(200)}
STRICT = '[gate]\nfail_on = ["missing"]\n'
PRESETS = '[presets.all]\nmodels = ["*"]\n[presets.one]\nmodels = ["a"]\n'


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PROFKIT_CACHE", str(folder / "cache"))
        write_suite(folder, MODELS, PRESETS)
        run_suite("-o", "base")
    return folder / "base"


@pytest.fixture(autouse=True)
def _base(measured, tmp_path):
    shutil.copytree(measured, tmp_path / "base")


def gate(*options, status, command=run_suite):
    """The page's line about the gate, once the other outputs are seen to agree with it."""
    shutil.rmtree("out", ignore_errors=True)
    printed = command("-o", "out", "--baseline", "base", *options, status=status)
    line = summary._page(SuiteResult.open(Path("out")), Path("out"))["about"]["Gate"]
    (junit,) = JUnitXml.fromfile("out/junit.xml")
    assert line.startswith("failed") == bool(junit.failures + junit.errors) == bool(status)
    assert line.partition(";")[0] in Path("out/summary.md").read_text("utf-8")
    assert line in printed or status == 130
    return line


def merge(*options, status):
    return invoke("suite", "merge", "parts", *options, status=status)


def test_nothing_compared_is_no_pass(tmp_path):
    write_suite(tmp_path, {"renamed": reporting(100)})
    assert "no case was compared" in gate(status=1)
    write_suite(tmp_path, MODELS)
    assert "no case was compared" in gate("--compile-only", status=1)
    write_suite(tmp_path, MODELS, '[gate]\nfail_on = ["never"]\n')
    assert gate("--compile-only", status=0).startswith("not enforced")


def test_failed_cases_are_no_pass(tmp_path):
    write_suite(tmp_path, MODELS | {"b": "exit 1"})
    assert gate(status=4) == "failed; b.default.quick.host failed; 1 of 2 cases compared"


def test_an_interruption_while_judging_is_no_pass(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_suite(tmp_path, MODELS)
    shutil.copytree("base", "parts/1")
    monkeypatch.setattr(Baseline, "_compare", interrupt)

    assert "stopped" in gate("--case=a.*", status=130)
    assert "stopped" in gate(status=130, command=merge)


@pytest.mark.parametrize(
    ("rules", "options", "status"),
    [
        ("", [], 0),
        (STRICT, [], 1),
        (STRICT, ["--preset=all"], 1),
        (STRICT, ["--case=*.host"], 1),
        (STRICT, ["--preset=one"], 0),
        (STRICT, ["--case=a.*"], 0),
        (STRICT, ["--model=a=model-0"], 0),
    ],
)
def test_a_case_that_left_the_file_is_lost_if_it_would_have_run(tmp_path, rules, options, status):
    write_suite(tmp_path, {"a": MODELS["a"]}, PRESETS + rules)

    gate(*options, status=status)

    assert by_model("out").get("b") == ("removed" if status or not rules else None)


def test_a_case_that_is_only_compiled_is_lost(tmp_path):
    rules = f"{STRICT}[runs.dry]\ncompile_only = true\n"
    write_suite(tmp_path, MODELS, rules)
    shutil.copytree("base/cases/a.default.quick.host", "base/cases/a.default.dry.host")
    data = Path("base/suite.json")
    data.write_text(data.read_text().replace("a.default.quick", "a.default.dry"))

    gate("--case=*.dry.*", "--case=b.*", status=1)

    assert json.loads(Path("out/suite.json").read_text())["cases"][0]["judgement"]["failures"] == [
        "missing"
    ]


def test_what_a_shard_or_a_preset_leaves_out_is_not_lost_but_merge_notices_what_is(tmp_path):
    data = Path("base/suite.json")
    data.write_text(data.read_text().replace('"presets"', '"unknown"'))  # As it was first saved.
    write_suite(tmp_path, MODELS, PRESETS + STRICT)
    gate("--shard=1/2", status=0)
    run_suite("--preset=one", "-o", "parts/1")
    gate(status=0, command=merge)

    write_suite(tmp_path, {"a": MODELS["a"]}, STRICT)
    run_suite("-o", "parts/1", "--force")
    gate(status=1, command=merge)


def test_resume_does_not_hide_a_lost_case_behind_its_old_measurement(tmp_path):
    write_suite(tmp_path, {"a": MODELS["a"]}, STRICT)
    shutil.copytree("base", "out")

    run_suite("-o", "out", "--resume", "--baseline", "base", status=1)

    assert by_model("out") == {"a": "measured", "b": "removed"}


@pytest.mark.parametrize(
    ("script", "device", "status"),
    [
        ("exit 1", "local", 4),
        ("", "NOSUCH", 3),
        (reporting(900), "local", 1),
        (MODELS["a"], "local", 2),
    ],
    ids=["failed", "no device", "regressed", "passed"],
)
def test_a_failed_upload_hides_no_other_failure(tmp_path, script, device, status):
    write_suite(tmp_path, {"a": script})
    options = ["-o", "out", "--baseline", "base", "--publish", "suite.toml/store"]

    assert "cannot publish" in run_suite(*options, device=device, status=status)


def test_a_models_tolerance_with_nothing_to_apply_it_to_is_no_pass(tmp_path):
    write_suite(tmp_path, {}, '[models.m]\nsource = "suite.toml"\ntolerances = ["int8"]')

    run_suite("-o", "out", "--compile-only", status=4)

    assert "need a `reference`" in by_model("out", "message")["m"]
