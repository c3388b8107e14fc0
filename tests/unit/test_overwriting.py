"""No output replaces an input, or a file of a saved run or result."""

import os
import shutil
from pathlib import Path

import pytest

import profkit
from tests.compatibility.interface import CASE, FORMAT_1
from tests.support.cli import invoke
from tests.support.elves import capture, library


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / ".cache"))
    for name in ("run", "other"):
        shutil.copytree(CASE, name)
        Path(name, "report.html").write_text("its page")
    for name in ("result", "store"):
        shutil.copytree(FORMAT_1 / name, name)
    for name in ("a.json", "b.json", "report.html", "comparison.html"):
        Path(name).write_text('{"profkit_metric": "latency", "value": 1, "unit": "ms"}\n')
    Path("tensors").mkdir()
    for name in ("a.npy", "tensors/a.npy", "accuracy.html"):
        shutil.copy(FORMAT_1 / "right.npy", name)
    Path("link.json").symlink_to("b.json")
    Path("linked").symlink_to("run")
    os.link("b.json", "hard.json")


def contents():
    return {path: path.read_bytes() for path in Path().glob("[!.]*/**/*") if path.is_file()} | {
        path: path.read_bytes() for path in Path().iterdir() if path.is_file()
    }


@pytest.mark.parametrize(
    "command",
    [
        "compare a.json b.json -o b.json",
        "compare a.json b.json -o new/../b.json",
        "compare a.json link.json -o b.json",
        "compare a.json b.json -o link.json",
        "compare a.json b.json -o hard.json",
        "compare a.json file://{here}/b.json -o b.json",
        "compare a.json comparison.html --format html",
        "compare run other -o other/report.html",
        "compare a.json absent.json -o a.json",
        "report report.html",
        "report run -o run/run.json",
        "report run -o linked/launches/1/stdout.txt",
        "report run -o other/report.html",
        "report run -o run/report.html --format json",
        "report run -o run/results/new.json",
        "report a.json --symbols store -o {library}",
        "export run --format chrome -o run/perf.data",
        "export a.json --format chrome -o other/run-summary.json",
        "accuracy a.npy a.npy -o a.npy",
        "accuracy a.npy tensors -o tensors/a.npy",
        "accuracy a.npy accuracy.html --format html",
        "dashboard result -o result/suite.json",
        "dashboard run -o result/summary.md",
        "dashboard run -o run/run.json",
    ],
)
def test_a_command_refuses_to_write_over_what_was_measured(command):
    before = contents()
    words = command.format(here=Path.cwd(), library=next(Path("store").glob("*/*"))).split()

    assert "cannot write" in invoke(*words, status=2)
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "report run -o run/report.html",
        "report run -o run/mine.json",
        "report run -o run.json",
        "report run --symbols store -o store/page.html",
        "compare run other -o other/comparison.html",
        "accuracy a.npy tensors -o tensors/accuracy.json",
        "dashboard result -o result/dashboard.html",
    ],
)
def test_an_output_of_its_own_is_written_again(command):
    *words, output = command.split()
    invoke(*words, output)
    written = Path(output).read_bytes()
    invoke(*words, output)

    assert len(Path(output).read_bytes()) == len(written) > 100


def test_saving_from_python_refuses_the_same(monkeypatch):
    before = contents()
    targets = [
        (profkit.load("a.json"), Path("a.json").absolute()),
        (report := profkit.load("run"), "../run/run.json"),
        (profkit.compare_outputs("a.npy", "tensors"), "a.npy"),
    ]
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("tensors")
        for result, path in targets:
            with pytest.raises(profkit.InputError, match="cannot write"):
                result.save(path)

    assert contents() == before
    report.save("run/report.html")
    assert "<html" in Path("run/report.html").read_text("utf-8")


def test_a_page_does_not_replace_the_source_that_it_shows(tmp_path):
    binary = library(tmp_path / "src")
    data, source = capture(tmp_path / "perf.data", "/x/libkernel.so", binary), Path("src/kernel.c")

    assert "is an input" in invoke("report", data, "-s", binary, "-o", source, status=2)
    with pytest.raises(profkit.InputError, match="is an input"):
        profkit.load(data, symbols=[binary]).save(source)
    assert "the private line" in source.read_text()
