"""Fuzz targets: each hands a file to a parser, which must read it or raise a ProfkitError.

Every module in `targets` lists its own in `TARGETS`. docs/testing.md says how to run them.
"""

import io
import json
import pkgutil
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

SEEDS = Path(__file__).parent / "seeds"
FINDINGS = Path(__file__).parent / "findings"
OUTPUTS = ("html", "text", "markdown", "json", "folded", "pprof", "chrome", "gecko", "svg")


class Target(NamedTuple):
    name: str
    # Given the input, in a folder that it may write to. A `Loaded` that it returns is rendered.
    read: Callable[[Path], object]
    build_seeds: Callable[[], Iterable[bytes]] = tuple

    def seeds(self):
        """Sound inputs: the files in `seeds/NAME`, and those that are built."""
        saved = sorted((SEEDS / self.name).glob("*"))
        return [*(path.read_bytes() for path in saved), *self.build_seeds()]

    def run(self, data, folder, outputs=OUTPUTS):
        """Returns whether the input was read. Whatever this raises is a finding."""
        from profkit.errors import ProfkitError
        from profkit.runs.loading import Loaded

        (folder / "input").write_bytes(data)
        with suppress(ProfkitError), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)  # numpy's overflows.
            result = self.read(folder / "input")
            for output in outputs if isinstance(result, Loaded) else ():
                with suppress(ProfkitError):  # Not every profile suits every export.
                    _render(result, output)
            return True
        return False


def all_targets():
    package = import_module(f"{__name__}.targets")
    names = (f"{package.__name__}.{each.name}" for each in pkgutil.iter_modules(package.__path__))
    return {target.name: target for name in names for target in import_module(name).TARGETS}


def load(*inputs):
    """What `profkit report` does, with no symbol store."""
    from profkit.runs.loading import load_inputs
    from profkit.runs.options import LoadOptions
    from profkit.tools.progress import Progress

    return load_inputs(inputs, LoadOptions(store=inputs[0].parent / "no store"), Progress())


def _render(loaded, output):
    from profkit.render.packing import pack
    from profkit.report.html.page import page_data
    from profkit.report.report import Report

    if output == "html":  # The rest of the page is the same for every input.
        pack(page_data(loaded.analysis, loaded.listings))
    elif output == "json":
        json.dumps(Report(loaded).to_dict(), allow_nan=False)
    elif output in ("text", "markdown"):
        Report(loaded).render(output).encode()
    else:
        Report(loaded).export(io.BytesIO(), output)
