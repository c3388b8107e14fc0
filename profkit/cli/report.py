import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from profkit.cli.options import Inputs, filtering, viewing
from profkit.render.formats import ReportFormat
from profkit.runs.options import LoadOptions
from profkit.tools.options import option_groups

if TYPE_CHECKING:
    from profkit.analysis.filters import Filters

_DEFAULT_PAGE = Path("report.html")


@option_groups(view=viewing, filters=filtering)
def report(
    inputs: Inputs,
    view: LoadOptions,
    filters: "Filters",
    format: Annotated[
        ReportFormat | None,
        Option(case_sensitive=False, help="Default: by the suffix of --output, else html."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Default: stdout; report.html for a page."),
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="Rows per text or Markdown table.")] = 15,
) -> None:
    """Report on saved runs or capture files: perf.data, traces, and runtimes' results.

    \b
    Examples:
      profkit report perf.data trace.pftrace --symbols build/ -o report.html
      profkit report traces/sample --format json --focus matmul
    """
    from profkit.cli.console import destination, show, shown_progress, warn_of
    from profkit.report.report import Report
    from profkit.runs.loading import load_inputs
    from profkit.runs.overwriting import check_target

    format = format or ReportFormat.of(output or _DEFAULT_PAGE)
    if is_page := format is ReportFormat.HTML:
        output = output or _DEFAULT_PAGE
    check_target(output, [*inputs, *view.symbols], is_page)
    to_stdout = output is None or str(output) == "-"
    with shown_progress(log=False) as progress:
        result = Report(loaded := load_inputs(inputs, replace(view, filters=filters), progress))
        progress.step("Writing the report")
        if is_page:  # Only the symbols say which source files it reads.
            check_target(output, [*inputs, *loaded.sources()], is_page)
        # On a terminal the warnings would otherwise appear twice.
        own_warnings = not (to_stdout and format is ReportFormat.TEXT and sys.stdout.isatty())
        text = result.render(format, rows=top, warnings=own_warnings)
    with destination(output) as file:
        file.write(text.encode(errors="replace"))
    if is_page and not to_stdout:
        show(result.render("text", rows=min(top, 10), warnings=False) + f"\nReport: {output}\n")
    warn_of(result.warnings)
