"""What is pushed under which name, and what the command then says."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.capture.staging import stage

PHONE = SimpleNamespace(info=SimpleNamespace(abis=["arm64-v8a"]))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("build/bench")


def make(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))


def staged(*words, push=(), **options):
    staging = stage(["build/bench", *words], PHONE, "/w", list(map(Path, push)), [], **options)
    contents = {name: path.read_text() for name, path in staging.files.items()}
    return staging.command[1:], contents, staging


def test_a_word_that_names_a_file_by_chance_stays_and_still_finds_it():
    make("fast", "conv/3", "2", "bench")
    words = ["--mode=fast", "--filter=conv/3,other", "--threads", "2", "bench"]

    arguments, contents, staging = staged(*words)

    assert arguments == words
    assert all(contents[name] == name for name in ("fast", "conv/3", "2", "bench"))
    assert contents[staging.command[0].removeprefix("/w/")] == "build/bench"


def test_what_is_surely_a_path_lies_beside_the_other_pushed_files():
    make("fast", "models/m.onnx", "models/m.onnx.data")

    arguments, contents, _ = staged("./fast", "--m=models/m.onnx", push=["models/m.onnx.data"])

    assert arguments == ["/w/fast", "--m=/w/m.onnx"]
    assert contents.keys() == {"bench", "fast", "m.onnx", "m.onnx.data"}


def test_an_app_gets_a_path_only_for_what_looks_like_one_or_is_pushed():
    make("fast", "m.pte", "tokenizer")

    words = ["fast", "./fast", "m.pte", "tokenizer"]
    arguments, _, _ = staged(*words, push=["tokenizer"], for_app=True)

    assert arguments == ["fast", "/w/fast", "/w/m.pte", "/w/tokenizer"]


def test_linked_folders_are_pushed_whole_and_bad_links_are_named():
    make("assets/own", "store/deep/vocab", "private")
    links = {"assets/a": "../store", "assets/b": "../store", "store/back": "../assets"}
    for link, target in (links | {"assets/up": "..", "assets/dead": "gone"}).items():
        Path(link).symlink_to(target)

    _, contents, staging = staged(push=["assets"])

    assert contents.keys() == {"bench", "assets/own", "assets/a/deep/vocab", "assets/b/deep/vocab"}
    assert [Path(note.split()[0]).name for note in staging.notes] == ["back", "back", "dead", "up"]


NAMES = ["2", "bench", "m.bin", "a/2", "a/m.bin", "a/bench", "b/a", "b/m.bin", "3/x", "b/3/x"]


@given(
    st.lists(st.tuples(st.sampled_from(["", "./"]), st.sampled_from(NAMES)), max_size=6),
    st.lists(st.sampled_from([*NAMES, "a", "b", "3", "b/3"]), max_size=3),
)
def test_each_word_leads_to_its_own_file_whatever_the_namesakes(words, push):
    make(*NAMES)

    arguments, contents, staging = staged(*(start + name for start, name in words), push=push)

    for argument, (_, name) in zip(arguments, words, strict=True):
        assert contents[argument.removeprefix("/w/")] == name
    assert contents[staging.command[0].removeprefix("/w/")] == "build/bench"
    assert not [name for name in contents if contents.keys() & set(map(str, Path(name).parents))]
