"""From inputs to a profile that is ready to report: read, join, symbolize, attribute, filter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profkit import runtimes
from profkit.analysis.analyzed import Analysis
from profkit.analysis.art import hide_art_frames
from profkit.analysis.attribution import charge_samples
from profkit.analysis.diagnoses import diagnose
from profkit.analysis.filters import Filters
from profkit.analysis.roles import assign_roles
from profkit.errors import InputError
from profkit.inputs import read_file
from profkit.model.listing import Listing
from profkit.model.merge import merge
from profkit.model.profile import Profile
from profkit.progress import Progress
from profkit.symbols.finder import Finder
from profkit.symbols.store import Store
from profkit.symbols.symbolize import Resolutions, symbolize

if TYPE_CHECKING:
    from profkit.runs.folder import Run


@dataclass(frozen=True)
class LoadOptions:
    symbols: Sequence[Path] = ()  # Unstripped files, folders of them, and model files.
    store: Path | None = None
    filters: Filters = field(default_factory=Filters)
    art_frames: bool = False
    source: bool = True  # Whether a page shows source and assembly.
    source_map: Mapping[str, str] = field(default_factory=dict)

    def elf_paths(self) -> list[Path]:
        return [path for path in self.symbols if not _is_model(path)]


@dataclass
class Loaded:
    options: LoadOptions
    analysis: Analysis = field(init=False)
    runs: list["Run"] = field(default_factory=list)
    resolutions: Resolutions = field(default_factory=dict)
    saved_listings: list[Listing] = field(default_factory=list)
    url: str | None = None  # Where a recording was published.

    @cached_property
    def listings(self) -> list[Listing]:
        """The hot functions' code. One made now replaces a saved one, unless it has less source."""
        if not self.options.source:
            return []
        from profkit.symbols.listings import make_listings

        both = [*self.saved_listings, *make_listings(self.analysis, self.options.source_map)]
        both.sort(key=lambda listing: sum(len(file.lines) for file in listing.files))
        return list({(listing.function, listing.binary): listing for listing in both}.values())


def load_inputs(
    inputs: Sequence[Path],
    options: LoadOptions,
    progress: Progress,
    originals: Mapping[str, Path] | None = None,
) -> Loaded:
    """`originals` are the files that have just been run, by their paths in the profile."""
    models = [path for path in (*inputs, *options.symbols) if _is_model(path)]
    captures = [path for path in inputs if path not in models]
    if not captures:
        raise InputError("there is nothing to report on. Give a run folder or a capture file.")
    loaded = Loaded(options)
    profile = merge([_read(path, loaded, progress) for path in dict.fromkeys(captures)])
    if not loaded.runs:
        profile.about = {"Input": ", ".join(path.name for path in captures)} | profile.about

    progress.step("Symbolizing")
    runtimes.complete(profile, [*models, *(path for run in loaded.runs for path in run.results())])
    stored = Store.at(options.store).candidates(binary.build_id for binary in profile.binaries())
    # A pushed file that is still in place serves too; its build id shows whether it has changed.
    pushed = [file.host for run in loaded.runs for file in run.manifest.pushed]
    finder = Finder(options.elf_paths(), stored, originals, pushed)
    loaded.resolutions = symbolize(profile, finder, loaded.resolutions)

    assign_roles(profile)
    charge_samples(profile)
    diagnose(profile)
    runtimes.diagnose(profile)
    if not options.art_frames:
        hide_art_frames(profile)
    options.filters.apply(profile)
    loaded.analysis = Analysis(profile)
    return loaded


def _read(path: Path, loaded: Loaded, progress: Progress) -> Profile:
    progress.step(f"Reading {path.name}")
    if not path.is_dir():
        return read_file(path)
    # Only runs need pydantic, which takes 0.2 s to import.
    from profkit.runs.folder import Run
    from profkit.runs.reading import read_run
    from profkit.runs.resolved import load_listings, load_symbols

    loaded.runs.append(run := Run.open(path))
    profile = read_run(run)
    try:
        for key, resolved in load_symbols(run).items():
            known = loaded.resolutions.setdefault(key, resolved)
            known.answers = resolved.answers | known.answers
        loaded.saved_listings += load_listings(run)
    except InputError as error:
        profile.warn("damaged-file", str(error))
    return profile


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return runtimes.is_companion(file.read(1 << 16))
