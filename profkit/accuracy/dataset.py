"""A folder of real inputs, with the class of each where it is known."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from profkit.accuracy.labels import LABELS, read_labels
from profkit.accuracy.outputs import in_order
from profkit.accuracy.tensors import NUMPY_SUFFIXES, Tensor, read_tensors
from profkit.errors import InputError


@dataclass(frozen=True)
class Dataset:
    name: str
    files: list[Path]  # An example each: an .npy, or an .npz with the model's inputs in order.
    labels: list[int]  # Empty, or one for each file.
    classes: int | None = None  # How many the model must have, if labels are places in a list.

    @staticmethod
    def open(folder: Path) -> "Dataset":
        """Labels come from labels.csv, or else from the folders that the files are in."""
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give one that holds .npy inputs.")
        beside, below = _examples(folder, "*"), _examples(folder, "*/*")
        if not (files := beside + below):
            raise InputError(
                f"{folder} holds no .npy or .npz file. Save each input as the model takes it, with "
                "numpy.save, as CLASS/NAME.npy."
            )
        name = folder.resolve().name
        if listing := next((x for x in folder.iterdir() if x.name.lower() == LABELS), None):
            return Dataset(name, files, read_labels(listing, files))
        if beside and below:
            raise InputError(f"{beside[0]} is in no class's folder. Move it, or write {LABELS}.")
        labels, classes = _folder_labels(folder, files) if below else ([], None)
        return Dataset(name, files, labels, classes)

    def examples(self) -> Iterator[list[Tensor]]:
        """Each one's inputs, read as they are needed."""
        first = None
        for file in self.files:
            inputs = list(read_tensors(file).values())
            kinds = ", ".join(f"{each.ndim}-dimensional {each.dtype.name}" for each in inputs)
            if kinds != (first := first or kinds) or not inputs:
                raise InputError(
                    f"{file} holds {kinds or 'nothing'}, and {self.files[0]} holds "
                    f"{first or 'nothing'}. Save every example as the model takes it."
                )
            yield inputs

    def sha256(self) -> str:
        digest = hashlib.sha256(repr(self.labels).encode())
        for file in self.files:
            digest.update(file.read_bytes())
        return digest.hexdigest()

    def pack(self, folder: Path) -> list[Path]:
        """For the runner: a file for each of the model's inputs, with the examples end to end."""
        paths = [folder / f"examples-{n}.npy" for n in range(len(next(self.examples())))]
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in paths]
            for inputs in self.examples():
                for file, tensor in zip(files, inputs, strict=True):
                    np.save(file, tensor.astype(tensor.dtype.newbyteorder("<"), copy=False))
        return paths


def _examples(folder: Path, pattern: str) -> list[Path]:
    files = (path for path in folder.glob(pattern) if path.suffix.lower() in NUMPY_SUFFIXES)
    return in_order(path for path in files if not _is_hidden(path.relative_to(folder)))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _folder_labels(folder: Path, files: list[Path]) -> tuple[list[int], int | None]:
    """A folder's number; or, if they have names, its place in their order, as torchvision does."""
    if all(file.parent.name.isdecimal() for file in files):
        return [int(file.parent.name) for file in files], None
    inside = (path.relative_to(folder) for path in folder.iterdir() if path.is_dir())
    names = sorted(path.name for path in inside if not _is_hidden(path))
    places = {name: place for place, name in enumerate(names)}
    return [places[file.parent.name] for file in files], len(names)
