"""Real recordings: every view opens, and the figures are those of the JSON report."""

import statistics

import pytest
from pytest import approx

from profkit import load
from tests.support.cli import profkit, report_json
from tests.support.needs import recording, third_party, tool
from tests.support.programs import TINY_MODEL, build

ALL_VIEWS = ["Overview", "Flame graph", "Operators", "Functions", "Source", "Timeline"]
SAMPLE_VIEWS = ["Overview", "Flame graph", "Functions", "Timeline"]


def reported(folder, *inputs):
    report = load(*inputs)
    report.save(folder / "report.html")
    return folder / "report.html", report.to_dict()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The page that `record` wrote for the example benchmark, and the same run's JSON report."""
    tool("perf")
    work = tmp_path_factory.mktemp("example")
    binary = build(TINY_MODEL, work / "tiny_model")
    profkit("record", "-d", "local", "-o", "run", "--", binary, "--iterations=40", cwd=work)
    return work / "run" / "report.html", report_json("run", cwd=work)


def shown_functions(viewer):
    viewer.open("Functions")
    rows = viewer.table("Functions")
    # CSV puts a quote before a name such as `@plt`, which a spreadsheet would take for a formula.
    return sorted((row["Function"].removeprefix("'"), row["Self"], row["Total"]) for row in rows)


def expected_functions(event):
    return sorted((f["name"], f["self"], f["total"]) for f in event["functions"] if f["total"])


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 380)])
def test_every_view_opens_and_fits_the_window(open_page, run, theme, width):
    viewer = open_page(run[0], width=width, color_scheme=theme)
    assert viewer.page.locator("html").get_attribute("data-theme") == theme
    assert viewer.tabs() == ALL_VIEWS
    for tab in ALL_VIEWS:
        viewer.open(tab)
        assert viewer.text("nav [aria-current]") == tab
        assert viewer.page.locator("main").evaluate("(e) => e.scrollWidth <= e.clientWidth"), tab


def test_a_small_run_makes_a_small_page(run):
    assert run[0].stat().st_size <= 2_500_000


def test_the_overview_gives_the_device_the_latency_and_each_warning(open_page, run):
    page, report = run
    viewer = open_page(page)
    viewer.wait_for_charts()
    text = viewer.text("main")
    assert all(fact in text for fact in report["about"].values())
    assert all(warning["message"].replace("`", "") in text for warning in report["warnings"])

    latencies = next(m["values"] for m in report["metrics"] if m["name"] == "latency")
    shown, unit = viewer.text(".figures strong >> nth=0").split()
    scale = {"µs": 1e3, "ms": 1e6, "s": 1e9}[unit]
    assert float(shown) * scale == approx(statistics.median(latencies), rel=0.005)
    plotted = viewer.page.locator(".chart").first.evaluate("(chart) => chart.data[0].y")
    assert [value * scale for value in plotted] == approx(latencies)


def test_the_operator_table_is_the_json_reports_and_adds_up(open_page, run):
    page, report = run
    *rows, remainder, whole = open_page(page, "view=operators&by=node").table("Operators")
    inferences = report["inferences"]
    for row, operator in zip(rows, report["operators"], strict=True):
        assert row["Operator"] == operator["name"]
        assert row["Calls"] == approx(operator["calls"] / inferences)
        assert row["Self"] == approx(operator["self_ns"] / inferences)
        assert (row["p50"], row["p95"]) == approx((operator["p50_ns"], operator["p95_ns"]))
        assert (row["Warm-up"], row["Shapes"]) == (operator["warmup_ns"], operator["shapes"])
        assert (row["GFLOP/s"] or None) == approx(operator["gflops"])
        event = operator["events"][0]
        assert row[event["name"]] == approx(event["weight"] / inferences)
    assert remainder["Self"] == approx(report["remainder_ns"] / inferences)
    assert sum(row["Self"] for row in [*rows, remainder]) == approx(whole["Self"])


def test_clicking_an_operator_shows_its_own_functions(open_page, run):
    page, report = run
    operator = report["operators"][1]
    viewer = open_page(page, "view=operators&by=node")
    viewer.pick("Operators", operator["name"])
    hottest, expected = viewer.table("Hot functions")[0], operator["functions"][0]
    assert hottest["Function"] == expected["name"]
    assert hottest["Self"] == approx(expected["self"] / report["inferences"])
    assert viewer.page.locator(".flame canvas").is_visible()


def test_the_whole_runs_functions_are_the_json_reports(open_page, run):
    page, report = run
    viewer = open_page(page)
    viewer.click("Whole run")
    assert shown_functions(viewer) == expected_functions(report["events"][0])


def test_a_functions_instructions_add_up_to_its_self_time(open_page, run):
    viewer = open_page(run[0], "scope=all&inline=fold")
    own, _ = next(iter(viewer.function_times().values()))
    viewer.press("s")
    assembly, source = viewer.table("Assembly"), viewer.table("Source")
    assert sum(row["Weight"] for row in assembly) == own
    hottest = max(source, key=lambda row: row["Weight"])
    assert hottest["Code"].strip()
    assert hottest["Code"].strip() in viewer.text(".code[aria-label=Source] [aria-current]")
    viewer.press("j")
    assert viewer.page.locator(".code[aria-label=Assembly] [aria-current]").count()


def test_no_source_keeps_code_out_of_the_page(open_page, run, tmp_path):
    profkit("report", run[0].parent, "--no-source", "-o", tmp_path / "shared.html")
    viewer = open_page(tmp_path / "shared.html")
    assert "Source" not in viewer.tabs()
    listings = "async () => (await import('report/profile.js')).profile.listings"
    assert viewer.page.evaluate(listings) == []


@pytest.mark.parametrize(
    ("find", "name"),
    [
        (recording, "off_cpu.data"),
        pytest.param(third_party, "aggregatable_perf1.data", marks=pytest.mark.third_party),
        pytest.param(third_party, "perf_with_trace_offcpu_v2.data", marks=pytest.mark.third_party),
    ],
)
def test_a_recordings_events_and_threads_match_the_json_report(open_page, tmp_path, find, name):
    page, report = reported(tmp_path, find(f"simpleperf/{name}"))
    viewer = open_page(page)
    assert viewer.tabs() == SAMPLE_VIEWS
    for tab in SAMPLE_VIEWS:
        viewer.open(tab)
    for event in report["events"]:
        if len(report["events"]) > 1:
            viewer.page.get_by_label("Event").select_option(label=event["name"])
        assert shown_functions(viewer) == expected_functions(event)

    viewer.page.get_by_label("Thread").select_option(index=2)
    thread = event["threads"][1]
    assert sum(own for _, own, _ in shown_functions(viewer)) == thread["weight"]
    assert viewer.text(".summary").startswith(f"{thread['samples']:,} sample")


def test_benchmark_cases_make_a_table_with_their_errors(open_page, tmp_path):
    page, report = reported(tmp_path, recording("gbench/aggregates_only.json"))
    viewer = open_page(page)
    assert viewer.tabs() == ["Overview"]
    rows = {row["Case"]: row for row in viewer.table("Cases")}
    assert list(rows) == list(dict.fromkeys(metric["case"] for metric in report["metrics"]))
    for metric in report["metrics"]:
        if metric["name"] == "latency" and metric["values"]:
            assert rows[metric["case"]]["Latency"] == approx(statistics.median(metric["values"]))
    assert rows["BM_Unsupported"]["Error"] == "needs fp16 arithmetic"
    viewer.pick("Cases", "BM_Gemm/64")
    assert "BM_Gemm/64" in viewer.text(".figures")
