import json
from pathlib import Path

from tests.support.cli import profkit
from tests.support.programs import TINY_MODEL, build


def test_a_slowed_operator_and_its_kernel_rank_first(target):
    model = build(TINY_MODEL, Path("tiny model"), target=target.toolchain)
    size = "--size 24 --iterations 3" if target.phone else "--iterations 20"
    command = f"'./{model}' {size} --warmup 1 --threads 1"
    sides = ["--base", command, "--new", f"{command} --slow matmul=12"]
    # Enough launches for a verdict would take the virtual phone a minute.
    launches = ["--launches", 1, "--fail-on", "never"] if target.phone else ["--launches", 6]
    options = ["-d", target.serial, "--profiler", "simpleperf", *launches, "-o", "ab"]

    done = profkit("ab", *sides, *options, "--format", "json", status=0 if target.phone else 1)

    result = json.loads(done.stdout)
    assert target.phone or result["verdict"] == "regressed"
    assert result["operators"][0]["name"] == "matmul"
    assert result["functions"][0]["name"].startswith("tiny::matmul(")
    assert {path.name for path in Path("ab").iterdir()} == {"base", "new", "comparison.html"}


def test_the_sides_take_turns_going_first():
    sides = ["--base", "sh -c 'printf A >>order'", "--new", "sh -c 'printf B >>order'"]

    profkit("ab", *sides, "-d", "local", "--profiler", "none", "--launches", 3)

    assert Path("order").read_text() == "ABBAAB"


def test_a_side_that_fails_stops_both():
    sides = ["--base", "true", "--new", "sh -c 'echo broken >&2; exit 3'"]

    done = profkit("ab", *sides, "-d", "local", "--profiler", "none", status=4)

    assert "broken" in done.stderr
    assert "exited with status 3" in done.stderr
