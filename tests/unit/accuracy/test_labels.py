"""labels.csv as people save it gives the classes of a clean one, or a message with the cause."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.accuracy.dataset import Dataset
from profkit.accuracy.judging import judge
from profkit.accuracy.outputs import Outputs
from profkit.accuracy.tolerances import Tolerances
from profkit.errors import InputError


@pytest.fixture
def labels(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in ("a.npy", "é, b.npy"):
        (folder / name).touch()

    def read(text, encoding="utf-8", name="labels.csv"):
        (folder / name).write_bytes(text.replace("@", '"é, b.npy"').encode(encoding))
        return Dataset.open(folder).labels

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,id,label\na.npy,0,3\n@,1,7\n",
        "file,label,class_name\na.npy,3,cat\n@,7,dog\n",
        "file,label,Class ID\na.npy,cat,3\n@,dog,7\n",
        ",file,label\n0,a.npy,3\n1,@,7\n",
        ",0,1\n0,a.npy,3\n1,@,7\n",
        "a.npy,3.0\n@,7.000000000000000000e+00\n",
        "sep=;\r\nMy labels, checked, twice;\r\na.npy;3,0;\r\né, b.npy;7;\r\n;;\r\nTotal;2\r\n",
        "label\tfile\n7\t@\n3\t./a.npy\n",
        "/home/me/data/a.npy 3\n@ 7",
        'file,id,label\n-,-,-\ndata\\a.npy,0,3\r"e\u0301, b.npy",1,7\r',
        "a.npy,3\n@,7\na.npy,3.0\n",
    ],
)
def test_each_form_gives_the_same_classes(labels, text):
    assert labels(text) == [3, 7]


def test_a_file_from_excel_or_powershell_is_read(labels):
    assert labels("a.npy\t3\r\n@\t7\r\n", "utf-16", "Labels.csv") == [3, 7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.npy,3\n@,7\n./a.npy,4\n", "line 3: ./a.npy has the class 4, but 3 in line 1"),
        ("a.npy,0,3\n@,1,7\n", "column of '0' or '3'. Head the right one `label`"),
        ("file,id,species\na.npy,0,cat\n@,1,dog\n", "column of 'id' or 'species'"),
        ("file,id,label\na.npy,0,cat\n@,1,dog\n", "line 2: a.npy has no class: 'cat'"),
        ("a.npy,3.5\n@,7\n", "line 1: a.npy has no class: '3.5' is not a whole number"),
        ("a.npy,3\n@,-1\n", "line 2: .* '-1' is not a whole number from 0 up"),
        ("a.npy;1.000\n@;7\n", "line 1: .* 1.000, which can be read in two ways"),
        ("a,3\nb,7\n", "names no .npy"),
        ("a.npy (old),3\n@,7\n", r"line 1 has 'a.npy \(old\)'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(labels, text, cause):
    with pytest.raises(InputError, match=cause):
        labels(text)


@given(st.lists(st.sampled_from([*',;\t "\n\r\0.e-37', "a.npy", "@", "label", "9" * 30])))
def test_any_text_gives_classes_or_a_refusal(labels, pieces):
    with suppress(InputError):
        assert len(found := labels("".join(pieces))) == 2 and min(found) >= 0


def test_named_folders_must_be_all_of_the_models_classes(tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.npy").touch()
    outputs = Outputs("model", {"output-0": np.array([[0.0, 1, 0], [0, 0, 1]])})

    with pytest.raises(InputError, match="folders for 2 classes and the model scores 3"):
        judge(None, outputs, Tolerances(), Dataset.open(tmp_path))
    (tmp_path / "ant").mkdir()
    assert judge(None, outputs, Tolerances(), Dataset.open(tmp_path)).top1 == 1
