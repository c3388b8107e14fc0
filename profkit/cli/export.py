import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from profkit.cli.options import Inputs, filtering, viewing
from profkit.errors import InputError
from profkit.render.formats import ExportFormat
from profkit.runs.options import LoadOptions
from profkit.tools.options import option_groups

if TYPE_CHECKING:
    from profkit.analysis.filters import Filters


@option_groups(view=viewing, filters=filtering)
def export(
    inputs: Inputs,
    view: LoadOptions,
    filters: "Filters",
    format: Annotated[ExportFormat, Option(case_sensitive=False, help="What to write.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: stdout.")
    ] = None,
    by_thread: Annotated[
        bool, Option("--by-thread", help="Folded: start each stack with its thread.")
    ] = False,
    by_operator: Annotated[
        bool, Option("--by-operator", help="Folded: start each stack with its operator.")
    ] = False,
) -> None:
    """Convert a profile for pprof, Perfetto, the Firefox Profiler or a flame graph tool.

    \b
    Example:
      profkit export traces/sample --format pprof -o profile.pb.gz
    """
    from profkit.cli.console import destination, say, shown_progress, warn_of
    from profkit.report.report import Report
    from profkit.runs.loading import load_inputs
    from profkit.runs.overwriting import check_target

    roots = {"by_thread": by_thread, "by_operator": by_operator}
    if format is not ExportFormat.FOLDED and any(roots.values()):
        raise InputError("--by-thread and --by-operator are for `--format folded` only.")
    if format is ExportFormat.PPROF and output is None and sys.stdout.isatty():
        raise InputError("pprof's format is binary. Name a file for it with -o.")
    check_target(output, [*inputs, *view.symbols])
    with shown_progress(log=False) as progress:
        loaded = load_inputs(inputs, replace(view, filters=filters), progress)
    report, events = Report(loaded), loaded.analysis.profile.events
    with destination(output) as file:
        report.export(file, format, **(roots if format is ExportFormat.FOLDED else {}))
    if len(events) > 1 and format in (ExportFormat.FOLDED, ExportFormat.SVG):
        others = ", ".join(event.name for event in events[1:])
        say("note", f"exported {events[0].name}; --event picks another ({others})")
    warn_of(report.warnings)
