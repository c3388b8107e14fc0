import re

import pytest

import profkit
from tests.support.programs import ARM64

FOLDER = "/data/local/tmp/killed"


# simpleperf writes only as its buffer fills, which small samples are slow to do.
@pytest.mark.parametrize("options", ["--call-graph fp -m 4", "--call-graph dwarf"])
def test_a_killed_simpleperf_leaves_its_samples(phone, subject_for, tmp_path, options):
    subject = subject_for(ARM64)
    phone.push(subject, f"{FOLDER}/subject")
    printed = phone.shell(f"""
        cd {FOLDER}
        ./subject burn 30000 >/dev/null & subject=$!
        simpleperf record -e cpu-clock:u -f 1000 {options} -p $subject & recorder=$!
        until [ "$(stat -c %s perf.data)" -gt 40000 ]; do kill -0 $recorder || break; sleep .1; done
        kill -9 $recorder $subject; wait
        echo pid $subject; simpleperf report 2>&1
    """)
    phone.server.adb("-s", phone.serial, "pull", f"{FOLDER}/perf.data", tmp_path)
    phone.shell(f"rm -r {FOLDER}")

    report = profkit.load(tmp_path / "perf.data", symbols=[subject])

    assert "Samples:" not in printed, "simpleperf itself cannot read it"
    (event,) = report.to_dict()["events"]
    assert [thread["pid"] for thread in event["threads"]] == [
        int(re.findall(r"pid (\d+)", printed)[0])
    ]
    assert event["samples"] > 100
    totals = {function["name"]: function["total"] for function in event["functions"]}
    assert totals["middle"] > event["weight"] / 2
    assert "damaged-file" in {notice.code for notice in report.warnings}
