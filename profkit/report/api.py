"""`profkit.load`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from profkit.analysis.filters import Filters
from profkit.report.report import Report
from profkit.runs.loading import load_inputs
from profkit.runs.options import LoadOptions
from profkit.runs.remote import fetch
from profkit.tools.options import StrPath, as_words, build
from profkit.tools.progress import Progress


def load(
    *inputs: StrPath,
    symbols: Iterable[StrPath] = (),
    store: StrPath | None = None,
    filters: Filters | None = None,
    art_frames: bool = False,
    source: bool = True,
    source_map: Mapping[str, str] | None = None,
) -> Report:
    """Read run folders and capture files into one report, as `profkit report` does."""
    given = {"symbols": symbols, "store": store, "source_map": source_map}
    options = build(LoadOptions, given | {"art_frames": art_frames, "source": source}, fetch)
    paths = list(map(fetch, as_words(inputs)))
    return Report(load_inputs(paths, replace(options, filters=filters), Progress()))
