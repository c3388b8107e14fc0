import json
from pathlib import Path

from tests.support.cli import profkit
from tests.support.programs import TINY_MODEL, build


def test_a_slowed_operator_and_its_kernel_rank_first():
    model = build(TINY_MODEL, Path("tiny model"))
    command = f"'./{model}' --iterations 8 --warmup 1 --threads 1"
    sides = ["--base", command, "--new", f"{command} --slow matmul=12"]
    options = ["-d", "local", "--launches", 6, "-o", "ab"]

    result = json.loads(profkit("ab", *sides, *options, "--format", "json", status=1).stdout)

    assert result["verdict"] == "regressed"
    assert result["operators"][0]["name"] == "matmul"
    assert result["functions"][0]["name"].startswith("tiny::matmul(")
    assert {path.name for path in Path("ab").iterdir()} == {"base", "new", "comparison.html"}


def test_the_sides_alternate_in_going_first(target):
    """On a phone, each side has a working folder of its own, so they share a file elsewhere."""
    order = "/data/local/tmp/order" if target.phone else "order"
    sides = [f"--{side}=sh -c 'printf {side[0]} >>{order}'" for side in ("base", "new")]

    profkit("ab", *sides, "-d", target.serial, "--profiler", "none", "--launches", 2)

    seen = (
        target.phone.shell(f"cat {order}; rm {order}") if target.phone else Path(order).read_text()
    )
    assert seen == "bnnb"


def test_a_side_that_fails_stops_both():
    sides = ["--base", "true", "--new", "sh -c 'echo broken >&2; exit 3'"]

    done = profkit("ab", *sides, "-d", "local", "--profiler", "none", status=4)

    assert "broken" in done.stderr
    assert "exited with status 3" in done.stderr
