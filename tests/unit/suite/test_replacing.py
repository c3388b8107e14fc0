"""A measurement is not deleted until there is another to take its place."""

import shutil
from pathlib import Path

import pytest

from profkit.suite import running
from tests.support.cli import invoke
from tests.support.suites import by_model, reporting, run_suite, write_suite

MODELS = {"a": reporting(100), "b": reporting(200)}


def files(folder="old"):
    paths = (path for path in Path(folder).rglob("*") if "last-attempt" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file()}


def latencies():
    return [figures[0]["values"][0] for figures in by_model("old", "figures").values()]


@pytest.fixture
def old(tmp_path):
    write_suite(tmp_path, MODELS)
    run_suite("-o", "old")
    return files()


def test_force_replaces_a_result_only_with_one_that_measured_something(tmp_path, old):
    run_suite("-o", "old", "--force", device="NOSUCH", status=3)
    assert files() == old
    assert "old/last-attempt" in run_suite("-o", "old", "--force", "--compile-only", status=2)
    write_suite(tmp_path, {"a": "exit 1"}, '[models.b]\nsource = "absent"')
    run_suite("-o", "old", "--force", status=4)
    assert files() == old
    assert by_model("old/last-attempt") == {"a": "failed", "b": "failed"}

    write_suite(tmp_path, {"a": reporting(300)})
    run_suite("-o", "old", "--force")
    assert latencies() == [300] and not Path("old/last-attempt").exists()
    assert [run.name for run in Path("old/cases").iterdir()] == ["a.default.quick.host"]


def test_force_that_is_interrupted_keeps_both_and_can_be_resumed(old, monkeypatch):
    measure = running.measure_case

    def stop_at_b(planned, *rest):
        if planned.id.startswith("b."):
            raise KeyboardInterrupt
        return measure(planned, *rest)

    monkeypatch.setattr(running, "measure_case", stop_at_b)
    run_suite("-o", "old", "--force", status=130)

    assert files() == old
    assert by_model("old/last-attempt") == {"a": "measured", "b": "missing"}

    monkeypatch.setattr(running, "measure_case", measure)
    Path("old/last-attempt/cases/a.default.quick.host/untouched").touch()
    run_suite("-o", "old", "--resume")
    assert latencies() == [100, 200] and Path("old/cases/a.default.quick.host/untouched").exists()


def test_resume_keeps_a_stale_run_until_it_has_a_new_one_but_does_not_report_it(tmp_path, old):
    runs = files("old/cases")
    for script, options, ending, status in [
        (reporting(300), ["--compile-only"], {}, "compiled"),
        (reporting(300), [], {"device": "NOSUCH", "status": 3}, "device-error"),
        ("exit 1", [], {"status": 4}, "failed"),
    ]:
        write_suite(tmp_path, MODELS | {"b": script})
        run_suite("-o", "old", "--resume", *options, **ending)
        assert by_model("old") == {"a": "measured", "b": status}
        assert by_model("old", "figures")["b"] == [] and files("old/cases") == runs
    Path("model-1").unlink()
    run_suite("-o", "old", "--resume", status=4)

    write_suite(tmp_path, MODELS)
    run_suite("-o", "old", "--resume")
    assert latencies() == [100, 200] and files("old/cases") == runs
    write_suite(tmp_path, MODELS | {"b": reporting(300)})
    run_suite("-o", "old", "--resume")
    assert latencies() == [100, 300] and not Path("old/last-attempt").exists()
    assert "300 ns" in Path("old/cases/b.default.quick.host/stdout.txt").read_text()


def test_merge_does_not_replace_a_whole_result_with_half_of_one(old):
    run_suite("-o", "parts/1", "--shard=1/2")

    invoke("suite", "merge", "parts", "-o", "old", "--force", status=3)

    assert files() == old


def test_no_input_may_lie_in_what_would_be_replaced(tmp_path, old):
    shutil.copytree("old", "copy")
    shutil.copytree("copy", "old/cases/base")
    before, ending = files(), ["-o", "old", "--force"]
    model = "--model=a=old/cases/a.default.quick.host/stdout.txt"

    for words in (["--baseline=old/cases/base"], ["--baseline=old/../old"], [model]):
        assert "is an input" in run_suite(*words, *ending, status=2)
    for words in (["old"], ["copy", "--baseline=old/cases/base"]):
        assert "is an input" in invoke("suite", "merge", *words, *ending, status=2)
    assert files() == before
