"""Output that echoes a secret, what a published folder leaves out, and an upload that fails."""

import json
import subprocess
from pathlib import Path

import pytest

import profkit as api
from profkit.dashboard.summary import load_summary
from tests.support.cli import profkit
from tests.support.needs import REPOSITORY, tool
from tests.support.secrets import GIVEN, INHERITED, URL, leaks

QUICK = ["-d", "local", "--profiler", "none"]
MODEL = REPOSITORY / "tests/fuzz/seeds/pte/model.pte"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(script, *words, **options):
    return api.record(["sh", "-c", script, *words], device="local", profiler="none", **options)


def test_settings_make_cases_and_signatures_do_not():
    def case(url="https://h/m?sig=a", **env):
        return load_summary(record(":", url, env=env).path).labels["case"]

    assert case() == case("https://h/m?sig=b")
    assert case(MODE="fast") == case(MODE="fast") != case(MODE="slow")
    assert case(OMP_NUM_THREADS="4").startswith("OMP_NUM_THREADS=4 sh")


def test_a_printed_environment_is_masked_in_every_launch(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "x")
    monkeypatch.setenv("PASSWORD", "tr0ub4dor&3")

    run = record('env; echo "as $PASSWORD"', env={"HF_TOKEN": "y2"}, launches=2).path

    for folder in (run, run / "launches/1"):
        lines = set((folder / "stdout.txt").read_text().splitlines())
        assert {"AWS_SECRET_ACCESS_KEY=*", "HF_TOKEN=**", "as ***********"} <= lines


def test_masking_leaves_results_and_their_names_alone():
    result = {"profkit_metric": "latency", "case": "BM/$MODEL", "value": "$N", "unit": "ns"}
    text = "with $KEY\n" + json.dumps(result).replace('"$N"', "$N")
    env = {"MODEL": "mobilenet_v2", "KEY": GIVEN, "N": "123456789", "MODE": "latency"}

    report = record(f'cat >"$PROFKIT_RESULTS/metrics.txt" <<E\n{text}\nE', env=env)

    metric = report.to_dict()["metrics"][0]
    assert (metric["case"], metric["values"]) == ("BM/mobilenet_v2", [123456789])
    assert leaks(report.path) == set()


def test_a_bare_captures_command_line_is_withheld():
    command = [tool("perf"), "record", "-qN", "-e", "cpu-clock:u", "env", f"A={GIVEN}", "true", URL]
    subprocess.run(command, check=True)

    api.load("perf.data").save("report.html")

    assert leaks("perf.data")
    assert leaks("report.html") == set()


def test_a_folder_is_published_without_its_hidden_files_and_keys():
    files = {
        **dict.fromkeys([".env", ".git/config", "a/.aws/keys", "m.git/HEAD"], INHERITED),
        "m.git/objects/x": INHERITED,
        "deploy": f"-----BEGIN OPENSSH PRIVATE KEY-----\n{INHERITED}",
        "a/model.pte": "weights",
    }
    for name, text in files.items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_text(text)
    Path("project/settings").symlink_to(".env")

    done = profkit("publish", "project", "store")

    assert [path.name for path in Path("store").glob("*/**/*") if path.is_file()] == ["model.pte"]
    for name in (".env", ".git", ".aws", "m.git", "deploy", "settings"):
        assert f"/{name} " in done.stderr


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["record", "--", "sh", "-c", "kill -SEGV $$"], 4),
        (["record", "--", "true"], 2),
        (["model", MODEL, "--runner", "/bin/false"], 4),
        (["model", MODEL, "--runner", "/bin/false", "--threads", "1,2"], 4),
        (["ab", "--launches", "1", "--base", "true", "--new", "false"], 4),
        (["ab", "--launches", "6", "--base", "sh latency 100", "--new", "sh latency 900"], 1),
    ],
)
def test_a_failed_upload_is_reported_and_hides_no_other_failure(words, status):
    Path("file").touch()
    Path("latency").write_text(
        r"echo {\"profkit_metric\": \"latency\", \"value\": $1, \"unit\": \"ms\"}"
    )

    done = profkit(words[0], *QUICK, "--publish", "file/store", *words[1:], status=status)

    assert "cannot publish to" in done.stderr
