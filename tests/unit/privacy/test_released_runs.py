"""Runs that 0.1.0 saved with their secrets: they open whole, and leak through nothing new."""

import io
import json
import random
import re
import shutil

import pytest

import profkit as api
from profkit.dashboard.summary import load_summary
from profkit.runs import remote
from profkit.runs.folder import Run
from profkit.runs.privacy.captures import drop_other_processes, drop_stack_memory
from profkit.runs.remote import fetch
from tests.support import secrets, trace_sql
from tests.support.cli import profkit
from tests.support.programs import run
from tests.support.secrets import PLANTED, leaks
from tests.support.traces import SPAN_TOTALS


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = secrets.released_runs(tmp_path_factory.mktemp("released"))
    assert {text for _, text in leaks(folder)} == set(PLANTED), "the search finds them"
    return folder


@pytest.fixture(scope="module")
def published(old):
    before = contents(old)
    url = api.publish(old, str(old.parent / "store"))
    assert contents(old) == before
    return old.parent / "store" / url.split("/store/")[1]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("name", ["local", "phone"])
def test_new_pages_and_exports_hold_no_secret(old, tmp_path, name):
    report = api.load(old / name)

    for format in ("html", "json", "markdown", "text"):
        report.save(tmp_path / f"report.{format}", format)
    for format in ("folded", "pprof", "chrome", "gecko", "svg"):
        report.export(file := io.BytesIO(), format)
        (tmp_path / format).write_bytes(file.getvalue())
    api.compare(report, report).save(tmp_path / "comparison.html")

    assert leaks(tmp_path) == set()


def test_others_are_one_figure(old):
    running = api.load(old / "phone").to_dict()["running"]

    (others,) = [thread for thread in running if thread["name"] == "other processes"]
    trace = (old / "phone/trace.pftrace").read_bytes()
    [[(busy,)]] = trace_sql.query(trace, "select sum(dur) from sched where utid and dur > 0")
    assert {thread["name"] for thread in running} <= {"other processes", "subject", "sh", "tee"}
    assert 0 < others["total_ns"] < sum(thread["total_ns"] for thread in running) == busy


def test_what_is_published_holds_no_secret_and_has_one_url(old, published):
    assert leaks(old.parent / "store") == set()
    assert api.publish(old, str(old.parent / "store")) == published.as_uri()
    assert len(contents(published)) == len(contents(old)) - 1, "perf.stacks.gz is in perf.data"


def test_a_file_of_a_run_is_cleaned_too(old, tmp_path):
    api.publish(old / "local/perf.data", str(tmp_path / "store"))

    assert leaks(tmp_path) == set()


@pytest.mark.parametrize("name", ["local", "phone"])
def test_a_cleaned_run_has_the_same_figures_and_source(old, published, name):
    before, after = (api.load(folder / name) for folder in (old, published))

    assert after.to_dict() == before.to_dict()
    assert after._loaded.saved_listings == before._loaded.saved_listings != []


def test_perf_reads_the_callers_in_a_cleaned_file(published):
    script = run("perf", "script", "-i", published / "local/perf.data", "-F", "ip,dso")

    depths = [len(re.findall("/subject", sample)) for sample in script.split("\n\n")]
    assert sum(depth >= 3 for depth in depths) > 30


def test_perfetto_finds_the_same_spans_and_running_times_in_a_cleaned_trace(old, published):
    running = "select tid, sum(dur) from sched join thread using (utid) group by 1"
    errors = "select name from stats where severity = 'error' and value"
    before, after = (
        trace_sql.query((folder / "phone/trace.pftrace").read_bytes(), SPAN_TOTALS, running, errors)
        for folder in (old, published)
    )

    assert after[0] == [span for span in before[0] if span[0] != secrets.MARKER] != []
    assert after[1] == before[1]
    assert set(after[2]) <= set(before[2])


def test_a_history_goes_on_across_the_upgrade(old, published, tmp_path):
    as_released = tmp_path / "store"
    remote.publish(old, str(as_released))

    for source in (old, as_released.as_uri()):
        done = profkit("dashboard", source, published, "-o", tmp_path / "page.html")
        assert "Runs: 2\n" in done.stdout, "a run and its clean copy count once"
        assert leaks(tmp_path / "page.html") == set()


def test_a_summary_without_its_manifest_holds_no_secret(old, tmp_path):
    shutil.copy(old / "local/run-summary.json", tmp_path)

    labels = json.dumps(load_summary(tmp_path).labels)

    assert not [text for text in PLANTED if text in labels]


def test_a_suites_summaries_lose_a_failed_benchmarks_last_words(old, tmp_path):
    shutil.copytree(old / "local", tmp_path / "result/cases/a")
    message = f"it failed: {secrets.GIVEN} {secrets.URL}"
    (tmp_path / "result/suite.json").write_text(json.dumps({"message": message}))
    (tmp_path / "result/summary.md").write_text(message.replace("-", r"\-"))

    copy = fetch(api.publish(tmp_path / "result", str(tmp_path / "store")))

    assert leaks(copy) == set()
    assert "sesame" not in (copy / "summary.md").read_text()
    assert json.loads((copy / "suite.json").read_text())["message"].startswith("it failed: *")


def test_a_capture_that_cannot_be_cleaned_is_left_out(old, tmp_path):
    folder = shutil.copytree(old / "local", tmp_path / "run")
    (folder / "perf.data").write_text(secrets.INHERITED)

    done = profkit("publish", folder, tmp_path / "store")

    assert "perf.data is damaged" in done.stderr
    assert leaks(tmp_path / "store") == set()


@pytest.mark.parametrize("size", [6000, 9000, -100])
def test_a_cut_file_loses_its_stacks_and_keeps_its_samples(old, tmp_path, size):
    folder = shutil.copytree(old / "local", tmp_path / "run")
    (folder / "perf.stacks.gz").unlink()
    (folder / "perf.data").write_bytes((folder / "perf.data").read_bytes()[:size])

    copy = fetch(api.publish(folder, str(tmp_path / "store")))

    before, after = (api.load(each).to_dict() for each in (folder, copy))
    assert after["events"] == before["events"]
    assert {x["code"] for x in after["warnings"]} == {x["code"] for x in before["warnings"]}
    assert leaks(copy) == set()


@pytest.mark.parametrize(
    ("name", "clean"),
    [("local/perf.data", drop_stack_memory), ("phone/trace.pftrace", drop_other_processes)],
)
def test_a_mutated_capture_is_cleaned_or_refused(old, tmp_path, name, clean):
    original, pick, cleaned = (old / name).read_bytes(), random.Random(1), 0
    run = Run(tmp_path, Run.open((old / name).parent).manifest)
    path = tmp_path / (old / name).name
    for _ in range(40):
        data = bytearray(original)
        for _ in range(3):
            data[pick.randrange(pick.choice([400, len(data)]))] = pick.randrange(256)
        path.write_bytes(data)
        try:
            clean(run)
            cleaned += path.read_bytes() != data
        except api.InputError:
            assert path.read_bytes() == data
    assert cleaned > 10
    assert list(tmp_path.iterdir()) == [path]
