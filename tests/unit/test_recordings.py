"""Profilers' recordings of our own programs, against what independent tools read in them."""

import json
import re
from collections import Counter

import pytest

import profkit
from tests.support import trace_sql
from tests.support.cli import warning_codes
from tests.support.needs import RECORDINGS, recording
from tests.support.runtimes import load
from tests.support.traces import SPAN_TOTALS, span_totals

SIMPLEPERF = json.loads(recording("simpleperf/expected.json").read_text())


def report(*names):
    return profkit.load(*map(recording, names)).to_dict()


def samples(name):
    """Each sample's thread, weight and locations, outermost first."""
    profile = load(recording(name)).profile
    for event in profile.events:
        for stack, thread, weight in zip(event.stack, event.thread, event.weight, strict=True):
            places = [profile.locations[n] for n in profile.stacks.path(stack)]
            yield profile.threads[thread], int(weight), places


@pytest.mark.parametrize("name", SIMPLEPERF)
def test_simpleperfs_events_and_threads_agree_with_the_trace_processor(name):
    events, wanted = report(f"simpleperf/{name}")["events"], SIMPLEPERF[name]

    found = {event["name"].removesuffix(":u"): event for event in events}
    assert found.keys() == wanted["events"].keys()
    for event, totals in wanted["events"].items():
        assert found[event]["samples"] == totals["samples"]
        if event != "sched:sched_switch":  # The trace processor counts switches, and not the waits.
            assert found[event]["weight"] == totals["period"]
    threads = Counter(str(thread.tid) for thread, _, _ in samples(f"simpleperf/{name}"))
    assert threads == wanted["samples_by_thread"]


@pytest.mark.parametrize("name", SIMPLEPERF)
def test_simpleperfs_stacks_agree_with_the_trace_processor_and_addr2line(name):
    stacks, in_kernel = Counter(), 0
    for _, _, places in samples(f"simpleperf/{name}"):
        in_kernel += places[-1].binary.name == "[kernel.kallsyms]"
        if own := [p.frames[0].function.name for p in places if p.binary.name == "subject"]:
            stacks[";".join(own)] += 1

    assert stacks == SIMPLEPERF[name]["stacks_in_subject"]
    assert in_kernel == SIMPLEPERF[name]["kernel_samples"]


def test_time_off_the_cpu_is_as_long_as_the_program_slept():
    _, waiting = report("simpleperf/off_cpu.data")["events"]

    (sleep,) = (thread for thread in waiting["threads"] if thread["name"] == "sleep")
    assert waiting["unit"] == "ns"
    assert sleep["weight"] == pytest.approx(0.1e9, rel=0.5)


@pytest.mark.parametrize(
    ("name", "code"), [("no_unwind", "stacks-not-unwound"), ("no_call_graph", "no-call-graph")]
)
def test_a_recording_without_stacks_says_why(name, code):
    assert code in warning_codes(report(f"simpleperf/{name}.data"))
    assert code not in warning_codes(report("simpleperf/dwarf.data"))


def test_linux_perfs_samples_agree_with_perf_script():
    wanted = Counter()
    for text in recording("linux-perf/zstd.script.txt").read_text().strip().split("\n\n"):
        _, tid, period, *_ = text.split()
        (address, _), *_ = frames = re.findall(r"(\w+) \((.*)\)", text)
        wanted[int(tid), int(period), int(address, 16), *(path for _, path in frames[::-1])] += 1

    found = Counter(
        (thread.tid, weight, places[-1].address, *(place.binary.path for place in places))
        for thread, weight, places in samples("linux-perf/zstd.data")
    )

    assert found == wanted


@pytest.mark.parametrize("name", ["track_events.pftrace", "trace.json"])
def test_chromiums_spans_agree_with_the_trace_processor(name):
    path = recording(f"chromium/{name}")
    (wanted,) = trace_sql.query(path.read_bytes(), SPAN_TOTALS)

    found = span_totals(load(path).profile)

    # profkit moves times to the boot clock, whose snapshots jitter by some 100 ns.
    assert sorted(found) == [(*row, pytest.approx(ns, abs=1000)) for *row, ns in sorted(wanted)]
    assert {("inference", 8), ("matmul", 8), ("relu", 8)} <= {(row[0], row[2]) for row in found}


def test_samples_and_spans_of_one_run_are_joined_by_time():
    joined = report("perfetto/joined.perf.data", "perfetto/joined.pftrace")

    assert joined["inferences"] == 40
    assert [each["name"] for each in joined["operators"]] == ["matmul", "softmax", "relu"]
    weights = [each["events"][0]["weight"] for each in joined["operators"]]
    assert weights[0] / sum(weights) == pytest.approx(1910559376 / 2562670912, abs=0.06)


def test_the_recordings_stay_small():
    assert sum(path.stat().st_size for path in RECORDINGS.rglob("*")) < 1_500_000
