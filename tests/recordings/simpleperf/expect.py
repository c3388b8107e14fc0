"""Prints what Perfetto's trace processor finds in the recordings, with names from addr2line."""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path

from tests.support import trace_sql
from tests.support.programs import ARM64, run

SAMPLES = "select tid, cpu_mode, callsite_id from perf_sample join thread using (utid)"
CALLS = """
    select c.id, parent_id, m.name, rel_pc from stack_profile_callsite c
    join stack_profile_frame f on f.id = frame_id join stack_profile_mapping m on m.id = mapping
    order by depth"""
EVENTS = """
    select name, sum(samples), sum(period) from (
      select name, count(*) as samples, max(value) as period
      from counter join track on track.id = track_id group by track_id) group by name"""


def expected(data, program):
    samples, calls, events = trace_sql.query(data, SAMPLES, CALLS, EVENTS)
    stacks = {None: ()}
    for call, parent, binary, address in calls:
        stacks[call] = stacks[parent]
        if binary.endswith("/subject"):
            # The last function named is the one that the others are inlined into.
            lines = run(f"{ARM64}addr2line", "-fie", program, hex(address)).splitlines()
            stacks[call] += (lines[-2],)
    return {
        "events": {name: {"samples": n, "period": int(period)} for name, n, period in events},
        "samples_by_thread": Counter(tid for tid, _, _ in samples),
        "kernel_samples": sum(mode == "kernel" for _, mode, _ in samples),
        "stacks_in_subject": Counter(";".join(stacks[at]) for _, _, at in samples if stacks[at]),
    }


answers = {
    path.stem: expected(gzip.decompress(path.read_bytes()), sys.argv[1])
    for path in sorted(Path(__file__).parent.glob("*.data.gz"))
}
print(json.dumps(answers, indent=1))
