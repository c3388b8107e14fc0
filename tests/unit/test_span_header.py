"""profkit.h in real programs, read back through its reader."""

import signal
import struct
import subprocess
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.errors import InputError
from profkit.profile.profile import Metric
from profkit.profile.timeline import Role, SpanLabel
from profkit.runs.detection import read_file
from profkit.runtimes.runner import INCLUDE
from tests.support import needs

STRICT = ["-O2", "-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread", f"-I{INCLUDE}"]

SCENARIOS = r"""
#include <profkit.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

void from_cpp(void);

static profkit_label outer = {.name = "outer", .role = PROFKIT_INFERENCE};
static profkit_label conv = {"conv1", PROFKIT_OPERATOR, "conv2d", "1x3 -> 1x8", "cpu",
                             5000000000, 7, 0};

static void* repeat(void* count) {
  for (long i = 0; i < (long)count; i++) profkit_end(profkit_begin(&conv));
  return NULL;
}

static void* worker(void* count) {
  prctl(PR_SET_NAME, "worker");
  return repeat(count);
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "";
  profkit_span span = profkit_begin(&outer);
  repeat((void*)2);
  if (!strcmp(scenario, "whole")) {
    from_cpp();
    profkit_metric("score", "points", 1.5);
    profkit_metric("score", "points", -2);
    usleep(20000);
  } else if (!strcmp(scenario, "threads")) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, (void*)20000);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  } else if (!strcmp(scenario, "fork")) {
    if (fork()) wait(NULL);
    else repeat((void*)5);
    repeat((void*)1);
  } else if (!strcmp(scenario, "exec")) {
    profkit_end(span);
    execl(argv[0], argv[0], (char*)NULL);
  } else if (!strcmp(scenario, "killed")) {
    profkit_begin(&conv);
    raise(SIGKILL);
  } else if (!strcmp(scenario, "no-room")) {
    struct rlimit limit = {200000, 200000};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    repeat((void*)100000);
  } else if (!strcmp(scenario, "many")) {
    repeat((void*)1000000);
    profkit_report_peak_memory();
  }
  profkit_end(span);
  return 0;
}
"""

SECOND_UNIT = r"""
#include <vector>
#include <profkit.h>

extern "C" void from_cpp() {
  profkit::Label label("naïve </script>", PROFKIT_DELEGATE), late("late", PROFKIT_OTHER);
  { profkit::Scope span(label); }
  uint64_t now = profkit_now();
  profkit_add_span(&late, now - 123, now);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """One translation unit of strict C99, and one of C++11."""
    folder = tmp_path_factory.mktemp("header")
    (folder / "main.c").write_text(SCENARIOS)
    (folder / "second.cc").write_text(SECOND_UNIT, encoding="utf-8")
    for command in (
        [needs.tool("cc"), "-std=c99", *STRICT, "-c", "main.c"],
        [needs.tool("c++"), "-std=c++11", *STRICT, "main.o", "second.cc", "-o", "program"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    return folder / "program"


def run(program, scenario, results, status=0, **env):
    """Returns the span files."""
    done = subprocess.run([program, scenario], env={"PROFKIT_RESULTS": str(results), **env})
    assert done.returncode == status
    return sorted(results.iterdir())


def counts(profile):
    return Counter(profile.labels[label].name for label in profile.spans.label.tolist())


def warnings(profile):
    return {notice.code: notice.message for notice in profile.warnings}


@pytest.fixture(scope="module")
def whole(program, tmp_path_factory):
    [file] = run(program, "whole", tmp_path_factory.mktemp("whole"))
    return file


def read_bytes(data, folder):
    (folder / "copy").write_bytes(data)
    return read_file(folder / "copy")


def test_c_and_cpp_share_one_file_with_labels_and_metrics(whole):
    profile = read_file(whole)
    assert profile.labels == [
        SpanLabel("outer", Role.INFERENCE),
        SpanLabel("conv1", Role.OPERATOR, "conv2d", "1x3 -> 1x8", "cpu", 5_000_000_000, 7),
        SpanLabel("naïve </script>", Role.DELEGATE),
        SpanLabel("late", Role.OTHER),
    ]
    assert profile.spans.label.tolist() == [0, 1, 1, 2, 3]
    assert profile.spans.duration[-1] == 123
    assert profile.metrics == [Metric("inference", "score", "points", (1.5, -2.0))]
    assert not profile.warnings


def test_spans_are_on_the_boot_clock(program, tmp_path):
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    [file] = run(program, "whole", tmp_path)
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    profile = read_file(file)
    assert profile.clock == "boottime"
    assert before < profile.spans.start[0] < profile.spans.end[0] - 20_000_000 < after
    suspended = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - time.monotonic_ns()
    assert profile.clock_offsets["monotonic"] == pytest.approx(suspended, abs=50e6)


def test_threads_keep_their_own_spans_and_names(program, tmp_path):
    profile = read_file(*run(program, "threads", tmp_path))
    spans_per_thread = np.bincount(profile.spans.thread).tolist()
    names = [thread.name for thread in profile.threads]
    expected = [("program", 3), *[("worker", 20_000)] * 4]
    assert list(zip(names, spans_per_thread, strict=True)) == expected


def test_a_forked_child_writes_only_its_own_spans_to_its_own_file(program, tmp_path):
    profiles = [read_file(file) for file in run(program, "fork", tmp_path)]
    profiles.sort(key=lambda profile: len(profile.spans))
    assert [counts(each) for each in profiles] == [{"outer": 1, "conv1": 3}, {"conv1": 6}]
    assert len({each.threads[0].pid for each in profiles}) == 2
    assert not any(each.warnings for each in profiles)


def test_exec_does_not_overwrite_the_file_of_the_same_pid(program, tmp_path):
    files = run(program, "exec", tmp_path)
    assert [counts(read_file(file)) for file in files] == [{"outer": 1, "conv1": 2}] * 2


def test_a_kill_keeps_finished_spans_and_names_the_open_ones(program, tmp_path):
    profile = read_file(*run(program, "killed", tmp_path, status=-signal.SIGKILL))
    assert counts(profile) == {"conv1": 2}
    assert "inside outer, conv1." in warnings(profile)["unfinished-spans"]


def test_spans_past_the_limit_are_counted_and_metrics_still_fit(program, tmp_path):
    [file] = run(program, "many", tmp_path, PROFKIT_SPANS_MB="1")
    profile = read_file(file)
    assert file.stat().st_size <= (1 << 20) + (64 << 10)
    assert warnings(profile)["dropped-spans"].startswith(f"{1_000_003 - len(profile.spans):,} ")
    assert [metric.name for metric in profile.metrics] == ["peak_memory"]


def test_a_file_that_cannot_grow_drops_spans_and_does_not_crash(program, tmp_path):
    profile = read_file(*run(program, "no-room", tmp_path))
    assert warnings(profile)["dropped-spans"].startswith(f"{100_003 - len(profile.spans):,} ")


def test_spans_do_not_count_towards_peak_memory(program, tmp_path):
    [file] = run(program, "many", tmp_path)
    [peak] = read_file(file).metrics[0].values
    assert 500_000 < peak < file.stat().st_size / 3


def test_nothing_is_written_without_the_variable(program, tmp_path):
    done = subprocess.run([program, "whole"], cwd=tmp_path, env={}, capture_output=True, check=True)
    assert (done.stderr, list(tmp_path.iterdir())) == (b"", [])


def test_a_missing_folder_is_reported_once_and_the_program_runs(program, tmp_path):
    env = {"PROFKIT_RESULTS": str(tmp_path / "absent")}
    done = subprocess.run([program, "whole"], env=env, capture_output=True, text=True, check=True)
    assert done.stderr.count("no spans are recorded") == 1


def test_a_newer_format_is_refused_by_number(whole, tmp_path):
    data = whole.read_bytes()
    with pytest.raises(InputError, match=r"span format 2.*Upgrade"):
        read_bytes(data[:8] + struct.pack("<I", 2) + data[12:], tmp_path)


def used_part(file):
    data = file.read_bytes()
    return data[: struct.unpack_from("<Q", data, 24)[0]]


@given(data=st.data())
def test_a_cut_file_gives_whole_spans_and_a_warning(whole, tmp_path, data):
    cut = data.draw(st.integers(40, len(used_part(whole)) - 1))
    complete, profile = read_file(whole), read_bytes(used_part(whole)[:cut], tmp_path)
    assert "damaged-file" in warnings(profile)
    kept = len(profile.spans)
    assert profile.spans.duration.tolist() == complete.spans.duration[:kept].tolist()
    assert kept >= 1 or cut < 200


@given(data=st.data())
def test_a_mutated_file_is_read_or_refused(whole, tmp_path, data):
    mutated = bytearray(used_part(whole))
    places = st.integers(8, 300) | st.integers(len(mutated) - 300, len(mutated) - 1)
    for place in data.draw(st.lists(places, min_size=1, max_size=6)):
        mutated[place] = data.draw(st.integers(0, 255))
    try:
        profile = read_bytes(mutated, tmp_path)
    except InputError as error:
        assert "cannot read" in str(error)
    else:
        assert (profile.spans.duration >= 0).all()
