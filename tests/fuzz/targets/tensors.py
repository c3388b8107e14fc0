"""Tensor files, as far as the verdict of `profkit accuracy`."""

import io
import json

import numpy as np

from profkit.accuracy.comparing import compare_outputs
from tests.fuzz import Target

_VALUES = np.array([[0.5, -1, 3], [0, 2, 1e-3]], np.float32)


def _compare(path):
    np.save(reference := path.with_name("reference.npy"), _VALUES)
    for other in (path, reference):
        accuracy = compare_outputs(other, path)
        json.dumps(accuracy.to_dict(), allow_nan=False)
        accuracy.render("text")


def _saved(save, *arrays):
    save(file := io.BytesIO(), *arrays)
    return file.getvalue()


def _seeds():
    yield from (_saved(np.save, _VALUES.astype(dtype)) for dtype in ("<f4", ">f8", "f2", "i8", "?"))
    yield _saved(np.save, _VALUES.T) + _saved(np.save, np.complex64(1j))
    yield from (_saved(save, _VALUES, np.arange(3)) for save in (np.savez, np.savez_compressed))


TARGETS = [Target("tensors", _compare, _seeds)]
