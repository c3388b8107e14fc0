"""One-operator models on disk. Each is exported once; after that, torch is not even imported."""

import json
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from profkit.errors import InputError
from profkit.microbench.cache import cached
from profkit.microbench.operation import Operation

_NEEDS_EXTRA = (
    "exporting an operator needs torch and executorch ({}). Install profkit's `export` extra: "
    "`pip install '.[export]'` in its folder. `profkit model` runs a .pte without them."
)


class Exported(NamedTuple):
    model: Path
    flops: int  # 0 is unknown.
    delegated: bool


def export(operation: Operation, progress: Callable[[str], None] = lambda step: None) -> Exported:
    def write(folder: Path) -> None:
        progress(f"Exporting {operation.expression} on {operation.shapes} for {operation.backend}")
        from profkit.microbench.lowering import lower

        program, flops, delegated = lower(operation)
        (folder / "op.pte").write_bytes(program)
        (folder / "op.json").write_text(json.dumps({"flops": flops, "delegated": delegated}))

    try:
        versions = [metadata.version(name) for name in ("torch", "executorch")]
        exporter = Path(__file__).with_name("lowering.py").read_bytes()
        folder = cached("models", (operation, versions, exporter), write)
    except ImportError as error:
        raise InputError(_NEEDS_EXTRA.format(error)) from error
    return Exported(folder / "op.pte", **json.loads((folder / "op.json").read_text()))
