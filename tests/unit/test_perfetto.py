import gzip
import json
import zlib
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from profkit.errors import InputError
from profkit.profile.code import Addressing, CodeKind
from profkit.profile.timeline import CPU_FREQUENCY, Role, Thread
from profkit.readers.perfetto import FORMAT, packets
from tests.benchmarks import traces as benchmark
from tests.support import needs, trace_sql
from tests.support.traces import (
    RUNNING,
    SPAN_TOTALS,
    markers,
    read,
    running,
    span_totals,
    trace,
    warning,
)

ATRACE = trace(
    # One thread on two cores, whose events come in no common order.
    markers((30, 11, "E|10"), (35, 11, "B|10|a|b"), (40, 11, "E"), (90, 11, "E|10"), cpu=1),
    markers((5, 11, "E|10"), (10, 11, "B|10|outer"), (20, 11, "B|10|inner"), (95, 11, "B|10|open")),
    markers(
        (100, 11, "S|10|upload|1"),
        (101, 11, "S|10|upload|2"),
        (102, 11, "S|10|upload|1"),
        (110, 12, "F|10|upload|1"),
        (130, 12, "F|10|upload|2"),
        (140, 11, "G|10|queue|job|7"),
        (147, 12, "H|10|queue|7"),
        (150, 11, "C|10|depth|3"),
        (151, 11, "C|10|depth|4|category"),
        (160, 11, "I|10|instant"),
        (161, 11, "any other text"),
    ),
)
SCHEDULING = trace(
    """process_tree { processes { pid: 10 ppid: 1 cmdline: "/data/bench" }
       processes { pid: 1 cmdline: "init" } }""",
    """ftrace_events { cpu: 0 compact_sched {
       intern_table: ["bench", "worker", "swapper"] switch_timestamp: [100, 10, 20, 40, 80]
       switch_next_pid: [10, 11, 0, 10, 11] switch_next_comm_index: [0, 1, 2, 0, 1]
       switch_prev_state: [0, 0, 0, 0, 0] switch_next_prio: [1, 1, 1, 1, 1] } }""",
    """ftrace_events { cpu: 1
       event { timestamp: 90 pid: 10 task_newtask { pid: 11 comm: "bench" clone_flags: 65536 } }
       event { timestamp: 91 pid: 11 task_newtask { pid: 20 comm: "bench" } }
       event { timestamp: 95 pid: 0 sched_switch { prev_pid: 0 next_pid: 20 next_comm: "bench" } }
       event { timestamp: 99 pid: 20 sched_switch { prev_pid: 20 next_pid: 0 } }
       event { timestamp: 300 pid: 20 task_rename { pid: 20 newcomm: "child" } }
       event { timestamp: 310 pid: 0 cpu_frequency { cpu_id: 3 state: 1800000 } }
       event { timestamp: 320 pid: 11 rss_stat { member: 1 size: 8192 curr: 1 } } }""",
    "timestamp: 50 sys_stats { cpufreq_khz: [0, 0, 0, 300000] }",
    "timestamp: 60 process_stats { processes { pid: 10 rss_anon_kb: 4 } }",
)
TRACK_EVENTS = trace(
    """clock_snapshot { clocks { clock_id: 6 timestamp: 1000000 }
       clocks { clock_id: 3 timestamp: 400000 } }""",
    """sequence_flags: 1 clock_snapshot { clocks { clock_id: 3 timestamp: 500000 }
       clocks { clock_id: 64 timestamp: 7 is_incremental: true unit_multiplier_ns: 1000 } }
       trace_packet_defaults { timestamp_clock_id: 64 track_event_defaults { track_uuid: 2 } }""",
    "track_descriptor { uuid: 1 process { pid: 10 } }",
    'track_descriptor { uuid: 2 thread { pid: 10 tid: 11 thread_name: "worker" } }',
    'track_descriptor { uuid: 3 parent_uuid: 1 name: "queue" }',
    """track_descriptor { uuid: 4 parent_uuid: 1 name: "heap"
       counter { unit: UNIT_SIZE_BYTES unit_multiplier: 1024 is_incremental: true } }""",
    """timestamp: 1 sequence_flags: 2 track_event { type: TYPE_SLICE_BEGIN name_iid: 1 }
       interned_data { event_names { iid: 1 name: "conv" } }""",
    'timestamp: 2 track_event { type: TYPE_SLICE_BEGIN name: "copy" track_uuid: 3 }',
    "timestamp: 3 sequence_flags: 2 track_event { type: TYPE_SLICE_END }",
    "timestamp: 510000 timestamp_clock_id: 3 track_event { type: TYPE_SLICE_END track_uuid: 3 }",
    "timestamp: 9 track_event { type: TYPE_COUNTER track_uuid: 4 counter_value: 2 }",
    "timestamp: 1 track_event { type: TYPE_COUNTER track_uuid: 4 counter_value: 3 }",
    """sequence_flags: 1 timestamp: 2000000 interned_data { event_names { iid: 1 name: "relu" } }
       track_event { type: TYPE_SLICE_BEGIN name_iid: 1 track_uuid: 2 }""",
    "timestamp: 2000050 track_event { type: TYPE_SLICE_END track_uuid: 2 }",
)
LEGACY = trace(
    "sequence_flags: 1 thread_descriptor { pid: 10 tid: 11 reference_timestamp_us: 1000 }",
    'track_event { timestamp_delta_us: 1 name: "outer" legacy_event { phase: 66 } }',
    'track_event { timestamp_delta_us: 1 name: "whole" legacy_event { phase: 88 duration_us: 2 } }',
    "track_event { timestamp_delta_us: 5 legacy_event { phase: 69 } }",
    """track_event { timestamp_absolute_us: 2000 name: "load" categories: "c"
       legacy_event { phase: 98 unscoped_id: 4 } }""",
    """track_event { timestamp_absolute_us: 2009 name: "load" categories: "c"
       legacy_event { phase: 101 unscoped_id: 4 } }""",
)
SAMPLES = trace(
    """sequence_flags: 1 trace_packet_defaults { perf_sample_defaults {
       timebase { counter: SW_CPU_CLOCK frequency: 100 } } }""",
    """timestamp: 5 perf_sample { cpu: 2 pid: 10 tid: 11 callstack_iid: 1 } interned_data {
       build_ids { iid: 1 str: "\\xab\\xcd" } function_names { iid: 1 str: "_Z3runv" }
       function_names { iid: 2 str: "do_fault" } mapping_paths { iid: 1 str: "data" }
       mapping_paths { iid: 2 str: "bench" } mapping_paths { iid: 3 str: "kernel" }
       mappings { iid: 1 build_id: 1 path_string_ids: [1, 2] }
       mappings { iid: 2 path_string_ids: 3 }
       frames { iid: 1 mapping_id: 1 rel_pc: 4660 function_name_id: 1 }
       frames { iid: 2 mapping_id: 2 function_name_id: 2 }
       callstacks { iid: 1 frame_ids: [1, 2] } }""",
    "timestamp: 6 perf_sample { cpu: 2 kernel_records_lost: 7 }",
)
SYNTHETIC = {
    "atrace": ATRACE,
    "scheduling": SCHEDULING,
    "track events": TRACK_EVENTS,
    "legacy events": LEGACY,
    "wrapped ring": trace(
        markers((10, 11, "B|10|lost its end"), (60, 11, "B|10|whole")),
        markers((55, 11, "E"), (70, 11, "E"), cpu=1, extra="previous_bundle_end_timestamp: 50"),
    ),
    **{
        f"{kind} benchmark": b"".join(part.SerializeToString() for part in make(20_000))
        for kind, make in benchmark.KINDS.items()
    },
}


def compressed(**packet):
    return protos.Trace(packet=[packet]).SerializeToString()


def counters(profile):
    return {(c.name, c.unit, c.pid, c.cpu): c.value.tolist() for c in profile.counters}


@pytest.mark.parametrize("name", SYNTHETIC)
def test_spans_and_running_time_agree_with_the_trace_processor(tmp_path, name):
    spans, ran = trace_sql.query(SYNTHETIC[name], SPAN_TOTALS, RUNNING)
    profile = read(tmp_path, SYNTHETIC[name])
    assert spans or ran
    assert span_totals(profile) == set(spans)
    assert running(profile) == dict(ran)


@pytest.mark.parametrize(
    ("find", "name"),
    [
        *((needs.recording, name) for name in ("deflate", "joined", "markers", "wrapped")),
        *(
            pytest.param(needs.third_party, name, marks=pytest.mark.third_party)
            for name in ("perf_samples", "sdk_chromium", "track_event_with_atrace")
        ),
    ],
)
def test_a_real_trace_gives_its_expected_values(tmp_path, find, name):
    expected = json.loads(find(f"perfetto/expected/{name}.json").read_text())
    profile = read(tmp_path, find(f"perfetto/{name}.pftrace").read_bytes())
    assert span_totals(profile) == {
        (row["name"], key == "other_spans", row["count"], row["total_ns"])
        for key in ("thread_spans", "other_spans")
        for row in expected[key]
    }
    assert running(profile).most_common(5) == [tuple(row.values()) for row in expected["running"]]
    assert sum(map(len, profile.events)) == expected["samples"]["count"]
    unfinished = expected["unfinished"]["count"]
    assert (f": {unfinished} (" in warning(profile, "unfinished-spans")) == bool(unfinished)
    assert bool(warning(profile, "trace-data-loss")) == bool(expected["losses"])
    for loss in expected["losses"]:
        assert f": {loss['value']}." in warning(profile, "trace-data-loss")


def test_markers_give_counters_and_count_what_does_not_pair(tmp_path):
    profile = read(tmp_path, ATRACE + trace(markers((200, 11, "B|no pid"))))
    assert counters(profile) == {("depth", "", 10, -1): [3, 4]}
    assert {label.role for label in profile.labels} == {Role.UNKNOWN}
    assert ": 1 (open)" in warning(profile, "unfinished-spans")
    assert ": 1." in warning(profile, "unmatched-ends")
    assert ": 1." in warning(profile, "malformed-markers")


def test_a_name_that_is_not_utf8_is_kept(tmp_path):
    data = trace(markers((1, 11, "B|10|grXX"), (2, 11, "E"))).replace(b"XX", b"\xc3(")
    assert read(tmp_path, data).labels[0].name == "gr\ufffd("


def test_kernel_events_give_threads_parents_clocks_and_memory(tmp_path):
    profile = read(tmp_path, SCHEDULING)
    threads = {Thread(10, 10, "bench"), Thread(10, 11, "worker"), Thread(20, 20, "child")}
    assert set(profile.threads) == threads
    assert profile.parents == {10: 1, 20: 10}
    assert counters(profile) == {
        (CPU_FREQUENCY, "Hz", -1, 3): [3e8, 1.8e9],
        ("mem.rss.anon", "bytes", 10, -1): [4096, 8192],
    }


def test_track_events_land_on_the_boot_clock(tmp_path):
    (starts,) = trace_sql.query(TRACK_EVENTS, "select ts from slice order by ts")
    profile = read(tmp_path, TRACK_EVENTS)
    assert [(start,) for start in sorted(profile.spans.start.tolist())] == starts
    assert (profile.clock, profile.clock_offsets) == ("boottime", {"monotonic": 600_000})
    assert counters(profile) == {("heap", "bytes", 10, -1): [2048, 5120]}
    assert profile.threads == [Thread(10, 11, "worker")]
    assert not profile.warnings


def test_each_time_is_converted_by_the_snapshot_before_it(tmp_path):
    snapshot = "clock_snapshot {{ clocks {{ clock_id: 6 timestamp: {} }} {} }}"
    monotonic = "clocks {{ clock_id: 3 timestamp: {} }}"
    event = (
        "timestamp_clock_id: 3 timestamp: {} track_event {{ type: TYPE_SLICE_{} track_uuid: 1 }}"
    )
    data = trace(
        *(event.format(150, "BEGIN"), event.format(250, "END")),
        snapshot.format(1100, monotonic.format(100)),
        snapshot.format(10**9 + 1200, monotonic.format(200)),
    )
    profile = read(tmp_path, data)
    assert (profile.spans.start[0], profile.spans.duration[0]) == (1150, 10**9 + 100)
    assert "1.00 s" in warning(profile, "device-suspended")


def test_a_kernel_on_another_clock_is_shifted(tmp_path):
    clock = "ftrace_clock: FTRACE_CLOCK_GLOBAL ftrace_timestamp: 10 boot_timestamp: 510"
    data = trace(markers((20, 11, "B|10|a"), (30, 11, "E"), extra=clock))
    assert read(tmp_path, data).spans.start.tolist() == [520]


def test_samples_keep_what_symbolizing_needs(tmp_path):
    profile = read(tmp_path, SAMPLES)
    (event,) = profile.events
    assert (event.name, event.unit, event.weight.tolist()) == ("cpu-clock", "ns", [10**7])
    user, kernel = (profile.locations[n] for n in profile.stacks.path(event.stack[0]))
    assert (user.binary.path, user.binary.build_id, user.address) == ("/data/bench", "abcd", 4660)
    assert user.binary.addressing is Addressing.VIRTUAL
    assert user.binary.recorded_symbols.find(4660).name == "_Z3runv"
    assert (kernel.binary.kind, kernel.frames[0].function.name) == (CodeKind.KERNEL, "do_fault")
    assert ": 7." in warning(profile, "lost-samples")


def test_samples_from_chromium_agree_with_the_trace_processor(tmp_path):
    data = trace(
        "clock_snapshot { clocks { clock_id: 6 timestamp: 7 } clocks { clock_id: 3 timestamp: 0 }}",
        "sequence_flags: 1 thread_descriptor { pid: 10 tid: 11 reference_timestamp_us: 1000 }",
        """streaming_profile_packet { callstack_iid: [1, 1] timestamp_delta_us: [2, 3] }
           interned_data { function_names { iid: 1 str: "run" } mappings { iid: 1 }
           frames { iid: 1 mapping_id: 1 function_name_id: 1 }
           callstacks { iid: 1 frame_ids: 1 }}""",
    )
    sql = "select ts, tid from cpu_profile_stack_sample join thread using (utid)"
    (expected,) = trace_sql.query(data, sql)
    profile = read(tmp_path, data)
    (event,) = profile.events
    tids = [profile.threads[thread].tid for thread in event.thread]
    assert list(zip(event.time.tolist(), tids, strict=True)) == expected


def test_symbols_appended_to_a_trace_give_inline_frames(tmp_path):
    symbols = """module_symbols { path: "/data/bench" build_id: "ab" address_symbols {
        address: 4660 lines { function_name: "dot" } lines { function_name: "run" } } }"""
    data = SAMPLES.replace(b"\xab\xcd", b"ab") + trace(symbols)
    frames = read(tmp_path, data).locations[0].frames
    assert [(f.function.name, f.inlined) for f in frames] == [("run", False), ("dot", True)]


@pytest.mark.parametrize(
    ("lossy", "message"),
    [
        (["trace_stats { buffer_stats { chunks_discarded: 4 } }"] * 2, "was full: 4."),
        (["ftrace_events { lost_events: true }"], "kernel's events: 1."),
        (
            [
                "ftrace_stats { phase: START_OF_TRACE cpu_stats { overrun: 5 } }",
                "ftrace_stats { phase: END_OF_TRACE cpu_stats { overrun: 12 } }",
            ],
            "kernel dropped: 7.",
        ),
        (
            ["previous_packet_dropped: 1 sequence_flags: 2 track_event { type: TYPE_SLICE_BEGIN }"],
            "was lost: 1.",
        ),
    ],
)
def test_losses_are_counted(tmp_path, lossy, message):
    assert message in warning(read(tmp_path, SCHEDULING + trace(*lossy)), "trace-data-loss")


@pytest.mark.parametrize(
    "packed",
    [
        compressed(compressed_packets=zlib.compress(ATRACE)),
        compressed(zstd_compressed_packets=zstandard.compress(ATRACE)),
        gzip.compress(ATRACE),
    ],
    ids=["deflate", "zstd", "gzip"],
)
def test_a_compressed_trace_reads_as_the_plain_one(tmp_path, packed):
    assert span_totals(read(tmp_path, packed)) == span_totals(read(tmp_path, ATRACE))


def test_a_packet_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(packets, "MAX_PACKET_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(tmp_path, compressed(compressed_packets=zlib.compress(bytes(2 << 20))))


def test_a_cut_trace_gives_its_whole_packets(tmp_path):
    profile = read(tmp_path, ATRACE[:-5])
    assert {name for name, *_ in span_totals(profile)} == {"outer", "inner", "a|b"}
    assert warning(profile, "damaged-file")


def test_reading_resumes_after_damage(tmp_path):
    marker = compressed(synchronization_marker=bytes.fromhex("82477a76b28d42ba81dc33326d57a079"))
    profile = read(tmp_path, SCHEDULING + b"\n\x02\x0a\x7f" + b"\xff" * 9 + marker + ATRACE)
    assert span_totals(profile) == span_totals(read(tmp_path, ATRACE))
    assert "bad packets: 1" in warning(profile, "damaged-file")


@pytest.mark.parametrize("text", [b"\nmain;f 3\n", b'\n\n{"traceEvents": []}', b"\n\x1b[0mlog\n"])
def test_text_that_starts_with_a_blank_line_is_no_trace(text):
    assert not FORMAT.matches(text)


@given(st.data())
def test_a_mutated_trace_is_read_or_refused(tmp_path, data):
    mutant = bytearray(ATRACE + SCHEDULING + TRACK_EVENTS + LEGACY + SAMPLES)
    places = st.integers(0, len(mutant) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=8)):
        mutant[at] = byte
    with suppress(InputError):
        read(tmp_path, mutant[: len(mutant) - data.draw(places)]).check()
