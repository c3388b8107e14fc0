"""A suite measures the code as it is, whichever file has changed."""

import os
from pathlib import Path

import pytest

from tests.support import needs, programs
from tests.support.cli import invoke
from tests.support.suites import SCRIPTED, by_model, run_suite, write_suite

MAIN = r"""#include <stdio.h>
#include "n.h"
int work(void);
int main(void) {
  printf("{\"profkit_metric\": \"latency\", \"value\": %d, \"unit\": \"ns\"}\n", N);
}
"""
LOCAL = '[runs.quick]\nprofiler = "none"\nlaunches = 1\n[devices.host]\nlocal = true\n'


def write(runner, rest=LOCAL, header="#define N work()"):
    Path("main.c").write_text(MAIN)
    Path("n.h").write_text(header)
    text = f'format = 1\n[models.m]\nsource = "main.c"\n[runners.c]\n{runner}\n{rest}'
    Path("suite.toml").write_text(text)


def build_library(value, kind="so", folder="libs", body=""):
    Path(folder).mkdir(exist_ok=True)
    Path("work.c").write_text(f"int work(void) {{ {body} return {value}; }}")
    if kind == "so":
        programs.run("cc", "-shared", "-fPIC", "work.c", "-o", f"{folder}/libwork.so")
    else:
        programs.run("sh", "-c", f"cc -c work.c && ar rc {folder}/libwork.a work.o")


def resumed():
    run_suite("-o", "out", "--resume")
    return by_model("out", "figures")["m"][0]["values"][0]


def test_a_header_that_changes_or_is_shadowed_is_compiled_in():
    write(
        'compile = ["cc", "-Ione", "-Itwo", "{model}", "-o", "{output}"]\ncommand = ["{output}"]',
        header="#include <v.h>",
    )
    for folder, value in (("two", 1), ("two", 2), ("one", 3)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "v.h").write_text(f"#define N {value}")
        assert resumed() == value

    Path("out/cases/m.default.quick.host/untouched").touch()
    assert resumed() == 3 and Path("out/cases/m.default.quick.host/untouched").exists()


@pytest.mark.parametrize(
    ("kind", "step", "more"),
    [
        ("a", '"cc", "{model}", "-Llibs", "-lwork", "-o", "{output}"', ""),
        ("a", '"sh", "build.sh", "{output}"', ""),
        ("so", '"cc", "{model}", "-Llibs", "-lwork", "-Wl,-rpath,{suite}/libs", "-o{output}"', ""),
        ("so", '"sh", "build.sh", "{output}"', 'env.LD_LIBRARY_PATH = "{suite}/libs"'),
    ],
)
def test_a_library_that_changes_is_measured_again(kind, step, more):
    Path("build.sh").write_text('cc main.c -Llibs -lwork -o "$1"')
    write(f'compile = [{step}]\ncommand = ["{{output}}"]\n{more}')
    for value in (1, 2):
        build_library(value, kind)
        assert resumed() == value


def test_a_library_that_only_the_samples_show_is_measured_again():
    needs.tool("perf")
    write(
        'command = ["sh", "-c", "exec ./bench"]',
        LOCAL.replace('profiler = "none"', 'call_graph = "fp"'),
    )
    for value in (1, 2):
        build_library(value, body="for (volatile int n = 0; n < 50000000; n++);")
        if value == 1:
            programs.run("cc", "main.c", "-Llibs", "-lwork", "-Wl,-rpath,libs", "-o", "bench")
        assert resumed() == value


def test_the_fingerprint_for_a_phone_follows_the_libraries_that_would_be_pushed():
    write('command = ["{binary}"]\nbinary = "bench"', "")
    found = set()
    for value in (1, 1, 2):
        build_library(value)
        programs.run("sh", "-c", "[ -e bench ] || cc main.c -Llibs -lwork -o bench")
        invoke("suite", "run", "suite.toml", "--compile-only", "-s", "libs", "-o", "out", "--force")
        found.add(by_model("out", "fingerprint")["m"])
    assert len(found) == 2


def test_a_case_that_is_not_chosen_does_not_keep_a_stale_measurement(tmp_path):
    write_suite(tmp_path, {"a": "true", "b": "true"})
    run_suite("-o", "out")
    write_suite(tmp_path, {"a": "true", "b": "true # changed"})

    run_suite("-o", "out", "--resume", "--case=a.*")

    assert by_model("out") == {"a": "measured", "b": "skipped"}


def test_a_runner_that_asks_for_it_is_cached_by_content_and_by_its_compilers_libraries(tmp_path):
    build_library(1)
    source = "#include <unistd.h>\nint work(void);"
    source += 'int main(int n, char **words) { work(); return execvp("sh", words); }'
    Path("compiler.c").write_text(source)
    programs.run(
        "cc", "compiler.c", "-Llibs", "-lwork", "-Wl,-rpath,$ORIGIN/libs", "-o", "compiler"
    )
    head = SCRIPTED.replace('"sh", "-c"', '"./compiler", "-c"').replace(
        "version", "cache = true\nversion"
    )
    write_suite(tmp_path, {"m": "one"}, "[variants.a]\ndepends = ['header']\n[runs.other]\n", head)
    Path("header").write_text("one")

    def compilations():
        run_suite("--compile-only", "-o", "out", "--force")
        return Path("calls/log").read_text().count("\n")

    assert compilations() == 1
    os.utime("model-0", (0, 0))
    assert compilations() == 1
    Path("header").write_text("two")
    assert compilations() == 2
    build_library(2)
    assert compilations() == 3
