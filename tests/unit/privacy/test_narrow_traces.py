"""What is left of other processes in a trace, for the data sources that the virtual phone lacks."""

import io
import json
import shutil
import zlib

import pytest

import profkit as api
from profkit.runs.remote import fetch
from tests.compatibility.interface import SAMPLE
from tests.support.traces import markers, protos, trace

PROCESSES = """process_tree {
  processes { pid: 10 ppid: 2 cmdline: "own.app" cmdline: "--password=FOREIGN" }
  processes { pid: 11 ppid: 2 cmdline: "own.app:remote" }
  processes { pid: 12 ppid: 10 cmdline: "own-child" }
  processes { pid: 20 ppid: 2 cmdline: "own.appFOREIGN" }
  threads { tid: 13 tgid: 10 name: "own-thread" } threads { tid: 21 tgid: 20 name: "FOREIGN" } }"""


def slices(sequence, pid, name, trusted):
    on = f"trusted_packet_sequence_id: {sequence} " + f"trusted_pid: {pid}" * trusted
    return [
        f'{on} track_descriptor {{ uuid: {sequence} process {{ pid: {pid} cmdline: "{name}" }} }}',
        f'{on} interned_data {{ event_names {{ iid: 1 name: "{name}" }} }} timestamp: 5 '
        f"track_event {{ type: TYPE_SLICE_BEGIN track_uuid: {sequence} name_iid: 1 }}",
        f"{on} timestamp: 9 track_event {{ type: TYPE_SLICE_END track_uuid: {sequence} }}",
    ]


def stack_sample(iid, pid, name):
    return f"""trusted_packet_sequence_id: 7 timestamp: 5 interned_data {{
      function_names {{ iid: {iid} str: "{name}" }} mapping_paths {{ iid: {iid} str: "{name}" }}
      mappings {{ iid: {iid} path_string_ids: {iid} }} callstacks {{ iid: {iid} frame_ids: {iid} }}
      frames {{ iid: {iid} function_name_id: {iid} mapping_id: {iid} }} }}
      perf_sample {{ pid: {pid} tid: {pid} callstack_iid: {iid} }}"""


def kernel(*events):
    return f"ftrace_events {{ {' '.join(f'event {{ {event} }}' for event in events)} }}"


PACKETS = [
    PROCESSES,
    *slices(3, 10, "own-trusted", True),
    *slices(4, 11, "own-described", False),
    *slices(5, 20, "FOREIGN", True),
    *slices(6, 20, "FOREIGN", False),
    stack_sample(1, 20, "FOREIGN"),
    stack_sample(2, 10, "own-function"),
    markers((1, 14, "B|10|own-marker"), (2, 14, "E|10"), (1, 21, "B|20|FOREIGN")),
    kernel(
        'timestamp: 1 pid: 13 sched_waking { pid: 21 comm: "FOREIGN" }',
        'timestamp: 2 pid: 21 sched_switch { prev_pid: 21 prev_comm: "FOREIGN" next_pid: 13 }',
        'timestamp: 3 pid: 21 sched_process_exec { filename: "FOREIGN" }',
        'timestamp: 4 pid: 21 thermal_temperature { thermal_zone: "own-sensor" }',
        'timestamp: 5 pid: 10 task_newtask { pid: 30 comm: "own-first" }',
        'timestamp: 7 pid: 20 task_newtask { pid: 30 comm: "FOREIGN" }',
    ),
    markers((8, 30, "C|30|FOREIGN|1")),
    'android_log { events { pid: 10 message: "own-log" } events { pid: 20 message: "FOREIGN" } }',
    'power_rails { rail_descriptor { rail_name: "own-rail" } }',
    'trusted_packet_sequence_id: 2 packages_list { packages { name: "FOREIGN" } }',
    'service_event { slow_starting_data_sources { data_source { producer_name: "FOREIGN" } } }',
]


@pytest.fixture(params=["plain", "compressed"])
def app_run(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "run").mkdir()
    app = {"launch_mode": "app", "pid": 10, "sampling": None, "command": ["preset"]}
    app["device_command"] = ["am", "start", "-n", "own.app/.Main"]
    manifest = json.loads((SAMPLE / "run.json").read_text()) | app
    (folder / "run.json").write_text(json.dumps(manifest))
    data = trace(*PACKETS)
    if request.param == "compressed":
        packet = protos.TracePacket(compressed_packets=zlib.compress(data))
        data = protos.Trace(packet=[packet]).SerializeToString()
    (folder / "trace.pftrace").write_bytes(data)
    return folder


def test_a_custom_trace_keeps_the_app_and_the_device_and_says_what_it_lost(app_run, tmp_path):
    copy = fetch(api.publish(app_run, str(tmp_path / "store")))

    kept = (copy / "trace.pftrace").read_bytes()
    own = [
        "trusted",
        "described",
        "function",
        "marker",
        "sensor",
        "first",
        "log",
        "rail",
        "child",
        "thread",
    ]
    assert b"FOREIGN" not in kept
    assert b"own.app:remote" in kept
    assert [name for name in own if f"own-{name}".encode() not in kept] == []
    (warning,) = [x for x in api.load(copy).warnings if x.code == "trace-data-withheld"]
    assert "packages_list packets" in warning.message


def test_a_report_of_the_run_has_only_the_apps_spans_and_samples(app_run):
    report = api.load(app_run)

    report.export(folded := io.BytesIO(), "folded")
    assert folded.getvalue().startswith(b"own-function")
    assert "FOREIGN" not in report.render("json")
    assert all(f"own-{x}" in report.render("json") for x in ("trusted", "described", "marker"))


def test_a_bare_trace_has_no_subject_and_is_shown_whole(app_run, tmp_path):
    bare = shutil.copy(app_run / "trace.pftrace", tmp_path)

    assert "FOREIGN" in api.load(bare).render("json")
