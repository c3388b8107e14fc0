import io
import json
import os
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.errors import InputError
from profkit.profile.code import Binary, Frame, Function, Location
from profkit.profile.columns import ints
from profkit.profile.profile import Profile
from profkit.profile.timeline import Counter, Role, SpanLabel
from profkit.report.export import chrome, folded, gecko, pprof
from tests.support import firefox, needs, profiles, trace_sql
from tests.support.traces import SPAN_TOTALS, read, span_totals

MS = 10**6
CONV = SpanLabel("conv1", Role.OPERATOR, "Conv", shapes="1x3")
SAMPLES = [
    ("main;gemm", 3 * MS, 1, 2 * MS),
    ("main;gemm", 3 * MS, 1, 3 * MS),
    ("main", 1 * MS, 1, 8 * MS),
    ("pool;gemm", 2 * MS, 2, 4 * MS),
]
SPANS = [("inference", 1, MS, 9 * MS), (CONV, 1, MS + 1, 5 * MS), ("upload", None, 0, 4 * MS)]
SPAN_SUMS = {("inference", 0, 1, 9 * MS), ("conv1", 0, 1, 5 * MS), ("upload", 1, 1, 4 * MS)}
LEAVES = """
    select tid, f.name, count(*) from cpu_profile_stack_sample s join thread using (utid)
    join stack_profile_callsite c on c.id = s.callsite_id
    join stack_profile_frame f on f.id = c.frame_id group by 1, 2"""
LEAF_COUNTS = {(1, "dot<int>", 2), (1, "main", 1), (2, "dot<int>", 1)}


@pytest.fixture
def analysis():
    """`dot<int>` is inlined into `gemm`, and a second event counts cycles."""
    profile = profiles.make_profile(SAMPLES, SPANS)
    binary = Binary("/data/libmodel.so", "abcd")
    outer = Frame(Function("gemm", binary.path), "gemm.cc", 10)
    inner = Frame(Function("dot<int>", binary.path), "dot.h", 20, inlined=True)
    profile.locations[1] = Location(binary, 0x1234, (outer, inner))
    (event,) = profile.events
    profile.events.append(replace(event, name="cycles", unit="cycles", weight=ints([1, 2, 4, 8])))
    profile.counters = [Counter("heap", "bytes", ints([MS, 2 * MS]), np.array([5, np.nan]), pid=1)]
    return profiles.analyze(profile)


def export(exporter, analysis, **options):
    file = io.BytesIO()
    exporter.write(analysis, file, **options)
    return file.getvalue()


def firefox_functions(ask):
    rows = ask("thread functions")["functions"]
    return {row["nameWithLibrary"]: (row["selfSamples"], row["totalSamples"]) for row in rows}


def test_folded_stacks_hold_inline_frames(analysis):
    assert sorted(export(folded, analysis).decode().splitlines()) == [
        "main 1000000",
        "main;gemm;dot<int> 6000000",
        "pool;gemm;dot<int> 2000000",
    ]


def test_folded_stacks_can_start_with_the_thread_and_the_operator(analysis):
    lines = export(folded, analysis, by_thread=True, by_operator=True).decode().splitlines()
    assert sorted(lines) == [
        "thread-1 (1);[no operator];main 1000000",
        "thread-1 (1);conv1;main;gemm;dot<int> 6000000",
        "thread-2 (2);conv1;pool;gemm;dot<int> 2000000",
    ]


def test_spans_without_samples_fold_into_self_times():
    spans = [*SPANS, ("a;b\nc", 1, 2 * MS, 7)]
    lines = export(folded, profiles.analyze(profiles.make_profile(spans=spans))).splitlines()
    assert lines == [b"inference 4000000", b"inference;conv1 4999993", b"inference;conv1;a:b c 7"]


NAMES = st.sampled_from(["main", "f(int, char)", "größe", "operator<<", "lib.so+0x10", "[unknown]"])
STACKS = st.lists(NAMES, min_size=1, max_size=5).map(";".join)


@given(st.dictionaries(STACKS, st.integers(0, 10**15), min_size=1))
def test_folded_stacks_read_back_as_they_were(tmp_path, weights):
    profile = profiles.make_profile([(stack, weight, 1, 0) for stack, weight in weights.items()])
    assert profiles.folded(read(tmp_path, export(folded, profiles.analyze(profile)))) == weights


def test_go_reads_pprof_with_every_event_inline_frame_and_label(tmp_path, analysis):
    path = tmp_path / "profile.pb.gz"
    path.write_bytes(export(pprof, analysis))

    def go(*flags):
        command = [needs.tool("go"), "tool", "pprof", "-symbolize=none", *flags, path]
        env = os.environ | {"PPROF_TMPDIR": str(tmp_path)}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    def top(*flags):
        rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+)$", go("-top", *flags))
        return {name: (int(own), int(total)) for own, total, name in rows}

    inlined = "dot<int> (inline)"
    assert top("-unit=ms") == {inlined: (8, 8), "main": (1, 7), "gemm": (0, 8), "pool": (0, 2)}
    assert top("-sample_index=cycles")[inlined] == (11, 11)
    assert top("-unit=ms", "-tagfocus=operator=conv1")["main"] == (0, 6)
    assert top("-unit=ms", "-tagfocus=thread=thread-2")[inlined] == (2, 2)
    raw = go("-raw")
    assert "/data/libmodel.so abcd" in raw
    assert re.search(r"0x1234 M=1 dot<int> dot.h:20\b.*\n +gemm gemm.cc:10\b", raw)


def test_perfetto_reads_chrome_json_with_spans_samples_and_counters(analysis):
    spans, leaves, operators, values, threads = trace_sql.query(
        export(chrome, analysis),
        SPAN_TOTALS,
        LEAVES,
        """select name, ts, extract_arg(arg_set_id, 'args.operator_type') from slice
           where category = 'operator'""",
        "select ts, value from counter",
        "select tid, name from thread where name glob 'thread-*'",
    )
    assert set(spans) == SPAN_SUMS
    assert set(leaves) == LEAF_COUNTS
    assert operators == [("conv1", MS + 1, "Conv")]
    assert values == [(MS, 5)]
    assert set(threads) == {(1, "thread-1"), (2, "thread-2")}


def test_chrome_json_reads_back_with_the_same_spans(tmp_path, analysis):
    data = export(chrome, analysis)
    json.loads(data, parse_constant=pytest.fail)
    assert span_totals(read(tmp_path, data)) == SPAN_SUMS


def test_perfetto_reads_gecko_samples(analysis):
    (leaves,) = trace_sql.query(export(gecko, analysis), LEAVES)
    assert {(tid, name.split(" (in ")[0], count) for tid, name, count in leaves} == LEAF_COUNTS


@pytest.mark.slow
def test_the_firefox_profiler_reads_gecko_samples_and_markers(tmp_path, analysis):
    path = tmp_path / "profile.json"
    path.write_bytes(export(gecko, analysis))
    with firefox.profiler(path) as ask:
        ask("thread select t-1")
        functions, markers = firefox_functions(ask), ask("thread markers")["byType"]
    assert functions == {"libmodel.so!dot<int>": (2, 2), "libmodel.so!gemm": (0, 2), "main": (1, 3)}
    durations = {row["markerName"]: row["durationStats"]["max"] for row in markers}
    assert durations == pytest.approx({"inference": 9, "conv1": 5})


@pytest.mark.slow
def test_the_firefox_profiler_reads_folded_stacks(tmp_path):
    profile = profiles.make_profile([("main;f(a, b)", 3, 1, 0), ("main", 2, 1, 0)])
    path = tmp_path / "stacks.txt"
    path.write_bytes(export(folded, profiles.analyze(profile)))
    with firefox.profiler(path) as ask:
        ask("thread select t-0")
        assert firefox_functions(ask) == {"f(a, b)": (3, 3), "main": (2, 5)}


@pytest.mark.parametrize("exporter", [folded, pprof, chrome, gecko])
def test_a_format_with_nothing_to_hold_says_so_and_writes_nothing(exporter):
    file = io.BytesIO()
    with pytest.raises(InputError, match="there are no"):
        exporter.write(profiles.analyze(Profile()), file)
    assert not file.getvalue()
