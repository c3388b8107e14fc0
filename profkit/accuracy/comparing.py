"""Comparing stored outputs, for `profkit accuracy` and the Python API."""

import os
from collections.abc import Iterable

from profkit.accuracy.judging import judge
from profkit.accuracy.outputs import read_outputs, tensor_files
from profkit.accuracy.result import Accuracy
from profkit.accuracy.tensors import Layout, is_raw
from profkit.accuracy.tolerances import Tolerances
from profkit.errors import InputError
from profkit.runs.remote import fetch
from profkit.runtimes.models import names_runnable_model


def compare_outputs(
    reference: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    tolerance: str | Iterable[str] = (),
    dtype: str | None = None,
    shape: str | None = None,
) -> Accuracy:
    """Hold outputs against a reference's, as `profkit accuracy` does, and with its words."""
    tolerances, layout = Tolerances.parse(tolerance), Layout.parse(dtype, shape)
    if tolerances.label_limits:
        raise InputError("accuracy by labels needs a model to run. Use `profkit model --dataset`.")
    if layout.dtype == "bfloat16":  # It is read as float32.
        tolerances = tolerances.assuming(layout.dtype)
    paths = [fetch(os.fspath(each)) for each in (reference, new)]
    for suffix in (path.suffix for path in paths if names_runnable_model(path.name)):
        raise InputError(
            f"a {suffix} is a model, and this compares outputs. To run and compare two models, "
            f"use `profkit model NEW{suffix} --reference REFERENCE{suffix}`."
        )
    described = {p: read_outputs(p, layout) for p in paths if not (p.is_file() and is_raw(p))}
    # A raw file is taken to be like the other side, in whatever the options leave open.
    if len(tensors := [t for each in described.values() for t in each.tensors.values()]) == 1:
        layout = Layout(layout.dtype or tensors[0].dtype.name, layout.shape or tensors[0].shape)
    expected, found = (described.get(path) or read_outputs(path, layout) for path in paths)
    result = judge(expected, found, tolerances)
    result._inputs = [file.absolute() for path in paths for file in tensor_files(path)]
    return result
