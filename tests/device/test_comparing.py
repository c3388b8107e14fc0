import json
import shutil
from pathlib import Path

from tests.support.cli import profkit
from tests.support.programs import TINY_MODEL, build


def test_recordings_of_different_lengths_and_program_names_are_matched():
    build(TINY_MODEL, Path("old_model"))
    shutil.copy("old_model", "new_model")
    for name, *flags in (
        ("old", "--iterations=20"),
        ("new", "--iterations=12", "--slow=matmul=20"),
    ):
        command = [f"./{name}_model", "--threads=1", *flags]
        profkit("record", "-d", "local", "-o", name, "--", *command)

    found = json.loads(profkit("compare", "old", "new", "--format=json", status=1).stdout)
    assert found["verdict"] == "regressed"
    assert [scale["per"] for scale in found["scales"].values()] == ["inference", "inference"]
    operator, function = found["operators"][0], found["functions"][0]
    assert (operator["name"], operator["status"]) == ("matmul", "compared")
    assert function["name"].startswith("tiny::matmul(")
    assert (function["binary"], function["status"]) == ("new_model", "compared")
