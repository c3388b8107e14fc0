"""`profkit accuracy` on files, and folders of labelled inputs."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.accuracy import tensors
from profkit.accuracy.comparing import compare_outputs
from profkit.accuracy.dataset import Dataset
from profkit.accuracy.tensors import read_tensors
from profkit.errors import InputError
from tests.support.cli import profkit

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 4
ODD_NAME = "<b>|*x*"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("right.npy", VALUES)


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def test_the_command_gates_and_writes_each_format():
    np.savez("a.npz", **{"same": VALUES, ODD_NAME: VALUES})
    np.savez_compressed("b.npz", **{ODD_NAME: VALUES + 1, "same": VALUES})

    data = json.loads(profkit("accuracy", "a.npz", "b.npz", "--format", "json", status=1).stdout)
    text = profkit("accuracy", "a.npz", "b.npz", "--tolerance", "atol=1", "-o", "out.md").stdout

    assert (data["format"], data["verdict"], data["passed"]) == (1, "regressed", False)
    assert [(o["name"], o["mse"]) for o in data["outputs"]] == [("same", 0), (ODD_NAME, 1)]
    assert text.startswith("Accuracy: passed\n")
    assert r"| &lt;b&gt;\|\*x\* | 2x3x4 float32 | 1 |" in Path("out.md").read_text("utf-8")


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, VALUES.astype(">f4")),
        saved(np.save, np.asfortranarray(VALUES)),
        saved(np.lib.format.write_array, VALUES, (2, 0)),
        saved(np.savez_compressed, anything=VALUES),
        VALUES.tobytes(),
    ],
    ids=["big-endian", "fortran", "version 2", "npz", "raw"],
)
def test_a_tensor_is_the_same_however_it_is_saved(content):
    Path("other").write_bytes(content)
    for sides in (("right.npy", "other"), ("other", "right.npy")):
        result = compare_outputs(*sides, tolerance="atol=0")
        assert result.passed and result.outputs[0].shape == [2, 3, 4]


def test_raw_files_need_a_dtype_and_a_shape_that_fits():
    Path("a.raw").write_bytes((VALUES.view(np.uint32) >> 16).astype("<u2").tobytes())
    (output,) = compare_outputs("right.npy", "a.raw", dtype="bfloat16").outputs
    assert (output.mse, output.limits["rtol"]) == (0, 0.05)
    assert compare_outputs("a.raw", "a.raw", dtype="int8", shape="4x12").outputs[0].shape == [4, 12]
    with pytest.raises(InputError, match="--dtype"):
        compare_outputs("a.raw", "a.raw")
    with pytest.raises(InputError, match="48 bytes do not make 2x3x4 float32"):
        compare_outputs("right.npy", "a.raw")


def test_folders_pair_in_numeric_order_and_say_when_their_inputs_differ():
    for side in ("a", "b"):
        Path(side).mkdir()
        np.save(f"{side}/input-0.npy", VALUES + (side == "b"))
        for number in range(11):
            np.save(f"{side}/output-{number}.npy", VALUES + number)
    np.savez("all.npz", *(VALUES + number for number in range(11)))
    Path("appended.npy").write_bytes(b"".join(saved(np.save, VALUES + n) for n in range(11)))

    results = [compare_outputs("a", other) for other in ("b", "all.npz", "appended.npy")]

    assert [(each.passed, len(each.outputs)) for each in results] == [(True, 11)] * 3
    codes = [warning.code for each in results for warning in each.warnings]
    assert codes == ["different-inputs", "paired-in-order", "paired-in-order"]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_nothing_is_unpickled(save):
    Path("trap").write_bytes(saved(save, np.array([Trap()])))
    with pytest.raises(InputError, match="pickled objects"):
        compare_outputs("right.npy", "trap")
    assert not Path("unpickled").exists()


def test_what_unpacks_past_the_limit_is_refused_before_it_is_unpacked(monkeypatch):
    header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 20, 1 << 10)}
    with zipfile.ZipFile("huge.npz", "w") as archive:
        archive.writestr("x.npy", saved(np.lib.format.write_array_header_1_0, header))
    with pytest.raises(InputError, match="limit of 2 GiB"):
        read_tensors(Path("huge.npz"))

    np.savez_compressed("many.npz", *[VALUES] * 3)
    monkeypatch.setattr(tensors, "MAX_BYTES", 2 * VALUES.nbytes)
    with pytest.raises(InputError, match="limit"):
        read_tensors(Path("many.npz"))


WHOLE = [saved(save, VALUES) for save in (np.save, np.savez, np.savez_compressed)]


@given(st.sampled_from(WHOLE), st.floats(0, 1, exclude_max=True))
def test_a_cut_file_is_refused(whole, share):
    Path("cut.npy").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=r"cannot read cut\.npy"):
        compare_outputs("right.npy", "cut.npy")


@pytest.mark.parametrize("whole", WHOLE, ids=["npy", "npz", "compressed"])
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=3)), min_size=1))
def test_a_mutated_file_gives_a_verdict_or_a_message(whole, edits):
    content = bytearray(whole)
    for share, data in edits:
        start = int(len(whole) * share)
        content[start : start + len(data)] = data
    Path("mutated.npy").write_bytes(content)
    with suppress(InputError):
        assert json.loads(compare_outputs("right.npy", "mutated.npy").render("json"))["outputs"]


def dataset(*names, labels=None):
    for path in (Path("data", name) for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, VALUES)
    if labels:
        Path("data/labels.csv").write_text(labels, "utf-8")
    return Dataset.open(Path("data"))


@pytest.mark.parametrize(
    ("names", "text", "labels"),
    [
        (["10/a.npy", "2/a.npy", "2/._a.npy", ".cache/a.npy"], None, [2, 10]),
        (["dog/a.npy", "cat/a.npy", "cat/b.npy"], None, [0, 0, 1]),
        (["a.npy", "b c.npy"], "\ufefffile,label\r\nb c.npy, 7\r\n\r\na.npy,3\r\n", [3, 7]),
        (["x/a.npy"], "file;label\nx\\a.npy;3\n", [3]),
        (["a.npy"], None, []),
    ],
)
def test_labels_come_from_folders_or_a_list(names, text, labels):
    assert dataset(*names, labels=text).labels == labels


@pytest.mark.parametrize(
    ("names", "text", "message"),
    [
        (["a.npy", "1/b.npy"], None, "a.npy is in no class's folder"),
        (["a.npy", "b.npy"], "a.npy,1\nb.npy,cat", "b.npy has no class"),
        (["a.npy"], "a.npy,1\ngone.npy,2", "gone.npy is not there"),
    ],
)
def test_no_example_is_silently_left_out(names, text, message):
    with pytest.raises(InputError, match=message):
        dataset(*names, labels=text)
