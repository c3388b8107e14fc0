"""Finding the runs in folders and at URLs, with a link to the report of each."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from profkit.dashboard.summary import Summary, load_summary, saved_summary
from profkit.errors import InputError
from profkit.runs import remote
from profkit.runs.folder import MANIFEST, REPORT, SUMMARY
from profkit.runs.remote.address import Address, is_web, without_secrets
from profkit.tools.progress import Progress


class Entry(NamedTuple):
    summary: Summary
    link: str  # Empty for a run without a report.


class Damaged(NamedTuple):
    run: str
    reason: str


@dataclass
class Collection:
    entries: list[Entry] = field(default_factory=list)  # By commit, oldest first.
    damaged: list[Damaged] = field(default_factory=list)


def collect(
    sources: Sequence[str], home: Path, served: Mapping[str, str], progress: Progress
) -> Collection:
    """Links are relative to `home`. `served` maps the start of a URL to where browsers find it."""
    found = Collection()
    seen: set[object] = set()
    progress.step("Reading runs")
    for root, web in _roots(sources, served, found.damaged, progress):
        base = web or _relative_link(root, home)
        for folder, names in _runs_in(root, found.damaged):
            try:
                summary = load_summary(Path(folder))
            except (InputError, OSError, ValueError) as error:
                found.damaged.append(Damaged(folder, str(error)))
                continue
            # A copy of a run, as in a shard and in the merged suite, is no further evidence.
            values = tuple(value for figure in summary.figures for value in figure.launches)
            identity = (summary.recorded, summary.serial, values, *summary.labels.items())
            if identity not in seen:
                seen.add(identity)
                link = f"{base}{_quoted(folder.removeprefix(str(root)))}/{REPORT}"
                found.entries.append(Entry(summary, link if web or REPORT in names else ""))
    _sort_by_commit(found.entries)
    return found


def _roots(
    sources: Sequence[str], served: Mapping[str, str], damaged: list[Damaged], progress: Progress
) -> Iterator[tuple[Path, str]]:
    """Each folder to search, and its address on the web if it has one."""
    for source in sources:
        if not remote.is_url(source):
            if not (folder := Path(source)).is_dir():
                raise InputError(f"{source} is not a folder. Give runs, or folders that hold them.")
            yield folder, ""
        elif Address.parse(source).tree:
            yield _fetch_summaries(source, served, progress)
        else:
            for url in remote.published_folders(source):
                try:
                    yield _fetch_summaries(url, served, progress)
                except InputError as error:
                    damaged.append(Damaged(without_secrets(url), str(error)))


def _fetch_summaries(url: str, served: Mapping[str, str], progress: Progress) -> tuple[Path, str]:
    """Captures stay where they are, and so do the reports that a browser can reach there."""
    web = without_secrets(url) if is_web(url) else ""
    for old, new in served.items():
        if url.startswith(old):
            web = f"{new.rstrip('/')}/{_quoted(url.removeprefix(old).lstrip('/'))}"

    def choose(names: list[str]) -> Iterator[str]:
        paths = list(map(PurePosixPath, names))
        summarized = {path.parent for path in paths if path.name == SUMMARY}
        bare = {path.parent for path in paths if path.name == MANIFEST} - summarized
        for name, path in zip(names, paths, strict=True):
            shown = path.name == REPORT and not web
            if path.name == SUMMARY or shown or bare.intersection(path.parents):
                yield name

    root = remote.fetch(url, None, progress, choose)
    summaries = (saved_summary(path.parent) for path in root.rglob(SUMMARY))
    if any(summary and summary.format == 1 for summary in summaries):  # Named anew from run.json.
        remote.fetch(url, None, progress, lambda all_: [x for x in all_ if x.endswith(MANIFEST)])
    return root, web.rstrip("/")


def _runs_in(root: Path, damaged: list[Damaged]) -> Iterator[tuple[str, list[str]]]:
    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # A published folder that held no run.
            damaged.append(Damaged(error.filename, str(error.strerror)))

    for folder, inside, names in os.walk(root, onerror=unreadable):
        inside.sort()
        if MANIFEST in names or SUMMARY in names:
            inside.clear()
            yield folder, names


def _relative_link(folder: Path, home: Path) -> str:
    try:
        return _quoted(os.path.relpath(folder.resolve(), home.resolve()))
    except ValueError:  # They are on different drives.
        return folder.resolve().as_uri()


def _quoted(path: str) -> str:
    return quote(os.fsencode(path.replace(os.sep, "/")))


def _sort_by_commit(entries: list[Entry]) -> None:
    """The commits of one rebase share a time, and then go by their first run."""
    entries.sort(key=lambda entry: entry.summary.recorded.timestamp())
    places: dict[str, tuple[float, int]] = {}
    for number, (summary, _) in enumerate(entries):
        time = (summary.committed or summary.recorded).timestamp()
        places.setdefault(summary.commit, (time, number))

    def place(entry: Entry) -> tuple[float, int]:
        commit = entry.summary.commit
        return places[commit] if commit else (entry.summary.recorded.timestamp(), len(places))

    entries.sort(key=place)
