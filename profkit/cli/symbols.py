import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from profkit.cli.devices import ListFormat, ListFormatOption
from profkit.cli.options import Paths, StoreFolder, fetched, viewing
from profkit.errors import InputError
from profkit.runs.options import LoadOptions
from profkit.tools.options import option_groups

app = typer.Typer(
    help="Keep unstripped files by build id, so that any later report finds them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def add(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", parser=fetched, help="ELF files, APKs or folders."),
    ],
    store: StoreFolder = None,
) -> None:
    """Copy files into the store. From a folder, only those with symbols and a build id.

    \b
    Example:
      profkit symbols add build/ app-release.apk
    """
    from profkit.cli.console import show
    from profkit.render.tables import printable
    from profkit.symbols.elf import Detail, Elf
    from profkit.symbols.search import code_files, elf_files, lies_in
    from profkit.symbols.store import Store

    for path in paths:
        inside = (file for file in code_files(path) if lies_in(file, path))
        files = [Elf.read(each) for file in inside for each in elf_files(file)]
        files = [elf for elf in files if elf.build_id or elf.path == path]
        if path.is_dir():
            files = [elf for elf in files if elf.detail > Detail.STRIPPED]
        if not files:
            raise InputError(f"{path} holds no unstripped ELF file with a build id.")
        for elf in files:
            verb = "added" if Store.at(store).add(elf) else "kept "
            show(f"{verb} {elf.build_id} {printable(elf.path.name)} ({elf.detail.name.lower()})\n")


@app.command("list")
def list_(store: StoreFolder = None, format: ListFormatOption = ListFormat.TEXT) -> None:
    """List the store, newest first.

    \b
    Example:
      profkit symbols list --format json
    """
    from profkit.cli.console import say, show
    from profkit.render.tables import Table, as_text
    from profkit.render.units import quantity
    from profkit.symbols.store import Store

    entries: list[dict[str, Any]] = [
        {
            "build_id": elf.build_id,
            "name": elf.path.name,
            "abi": elf.abi,
            "detail": elf.detail.name.lower(),
            "added": added.isoformat(timespec="seconds"),
            "size": size,
        }
        for elf, size, added in Store.at(store).entries()
    ]
    if format is ListFormat.JSON:
        show(json.dumps({"format": 1, "files": entries}) + "\n")
    elif entries:
        rows = [[*list(entry.values())[:-1], quantity(entry["size"], "bytes")] for entry in entries]
        headings = ["build id", "name", "abi", "holds", "added", ">size"]
        show(as_text({}, [Table(f"Symbols in {Store.at(store).root}", headings, rows)], []))
    else:
        say("note", f"{Store.at(store).root} is empty. Fill it with `profkit symbols add`.")


@app.command()
def prune(
    older_than: Annotated[
        float, typer.Option(min=0, max=10**5, metavar="DAYS", help="Since it was last added.")
    ] = 30,
    keep: Annotated[
        Paths, typer.Option(metavar="DIR", help="Spare what the runs in it use. Default: traces/.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    store: StoreFolder = None,
) -> None:
    """Delete old files that no saved run uses.

    \b
    Example:
      profkit symbols prune --older-than 30 --dry-run
    """
    from profkit.cli.console import show
    from profkit.render.tables import printable
    from profkit.runs.folder import DEFAULT_PARENT, MANIFEST, Run
    from profkit.runs.resolved import load_symbols
    from profkit.symbols.store import Store

    manifests = (path for folder in keep or [DEFAULT_PARENT] for path in folder.rglob(MANIFEST))
    needed = {build_id for path in manifests for _, build_id in load_symbols(Run.open(path.parent))}
    chosen = Store.at(store)
    for entry in chosen.stale(datetime.now(UTC) - timedelta(days=older_than), needed):
        if not dry_run:
            chosen.remove(entry)
        verb = "would delete" if dry_run else "deleted"
        show(f"{verb} {entry.elf.build_id} {printable(entry.elf.path.name)}\n")


@app.command()
@option_groups(view=viewing)
def apply(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")], view: LoadOptions
) -> None:
    """Symbolize a saved run again, and keep the new names and page in it.

    A run that still holds secrets, stack memory or other processes' names loses them.

    \b
    Example:
      profkit symbols apply traces/RUN --symbols build/
    """
    from profkit.cli.console import show, shown_progress, warn_of
    from profkit.measure.finishing import finish_run
    from profkit.runs.folder import REPORT, Run

    with shown_progress(log=False) as progress:
        loaded = finish_run(Run.open(run), view, progress)
    show(f"Report: {run / REPORT}\n")
    warn_of(loaded.analysis.profile.warnings)
