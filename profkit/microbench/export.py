"""One-operator models on disk. Each is exported once; after that, torch is not even imported."""

import json
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from profkit.cache import cached
from profkit.errors import InputError
from profkit.microbench.bench import Point
from profkit.microbench.checking import Check
from profkit.microbench.operation import Operation
from profkit.microbench.references import Eager, Forward, Model, Reference
from profkit.progress import Progress

_NEEDS_EXTRA = (
    "exporting an operator needs torch and executorch ({}). Install profkit's `export` extra: "
    "`pip install '.[export]'` in its folder. `profkit model` runs a .pte without them."
)


class Exported(NamedTuple):
    model: Path
    flops: int  # 0 is unknown.
    delegated: bool


def check_exporter() -> list[str]:
    """Returns the versions of what exports."""
    try:
        return [metadata.version(name) for name in ("torch", "executorch")]
    except metadata.PackageNotFoundError as error:
        raise InputError(_NEEDS_EXTRA.format(f"{error.name} is missing")) from error


def export(operation: Operation, progress: Progress) -> Exported:
    # The name is what a report's command line shows of the operation.
    words = (operation.expression[:60], operation.shapes[:80], operation.dtypes, operation.backend)
    name = re.sub(r"[^\w.]+", "-", " ".join(words), flags=re.ASCII).strip("-.") + ".pte"

    @_quietly()
    def write(folder: Path) -> None:
        progress.step(f"Exporting {name}")
        try:
            from profkit.microbench.lowering import lower
        except (ImportError, OSError) as error:
            raise InputError(_NEEDS_EXTRA.format(error)) from error
        program, flops, delegated = lower(operation)
        (folder / name).write_bytes(program)
        (folder / "facts.json").write_text(json.dumps({"flops": flops, "delegated": delegated}))

    exporter = Path(__file__).with_name("lowering.py").read_bytes()
    folder = cached("models", (operation, name, check_exporter(), exporter), write)
    return Exported(folder / name, **json.loads((folder / "facts.json").read_text()))


def export_points(
    operation: Operation, threads: Sequence[int | None], check: Check | None, progress: Progress
) -> list[Point]:
    model, flops, delegated = export(operation, progress)
    refused = operation.backend != "portable" and not delegated
    if refused:
        progress.note(
            f"{operation.backend} did not take {operation.expression} on {operation.shapes} "
            f"({operation.dtypes}), so it runs undelegated. It needs weights to be constant: add "
            "`:const` to their --input."
        )
    settings = {"shapes": operation.shapes, "dtype": operation.dtypes, "backend": operation.backend}
    note = "not delegated" if refused else ""
    return [Point(model, n, settings, flops, note, check) for n in threads]


def own_reference(kind: str, operation: Operation, progress: Progress) -> Reference:
    """The same operation with the same weights, in eager PyTorch or else undelegated."""
    if kind == "portable":
        undelegated = export(operation._replace(backend="portable"), progress)
        return Model("the undelegated model", undelegated.model)

    @cache
    @_quietly()
    def load() -> Forward:
        from profkit.microbench.eager import on_arrays
        from profkit.microbench.lowering import OneOperation

        module = OneOperation(operation)
        return on_arrays(module, [tensor.dtype for tensor in module.example])

    return Eager("eager PyTorch", load)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about its own dependencies, from the moment that it is imported."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
