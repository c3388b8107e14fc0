from typing import TYPE_CHECKING, Annotated

import typer

from profkit.capture.options import RecordOptions
from profkit.cli.groups import option_groups
from profkit.cli.options import recording, viewing

if TYPE_CHECKING:
    from profkit.loading import LoadOptions
    from profkit.report.report import Report
    from profkit.runs.folder import Run

_OUTPUT_LINES = 20


@option_groups(options=recording, view=viewing)
def record(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The benchmark and its arguments.")
    ],
    options: RecordOptions,
    view: "LoadOptions",
) -> None:
    """Run a benchmark under the profilers, and write its report.

    The program, its libraries and the files that its arguments name are pushed to the phone.
    """
    from profkit.cli.console import shown_progress
    from profkit.workflow import raise_for_ending, record_run

    with shown_progress() as progress:
        run, report = record_run(command, options, view, progress)
    show_run(run, report)
    raise_for_ending(run)


def show_run(run: "Run", report: "Report") -> None:
    from profkit.cli.console import show, warn_of
    from profkit.runs.folder import REPORT

    show_output(run)
    show(report.render("text", rows=10, warnings=False) + f"\nReport: {run.path / REPORT}\n")
    if report.url:
        show(f"Published: {report.url}\n")
    # The error that follows says these again.
    warn_of(n for n in report.warnings if n.code not in ("benchmark-failed", "incomplete-run"))


def show_output(run: "Run") -> None:
    from profkit.report.tables import printable
    from profkit.runs.folder import STDERR, STDOUT

    for name in (STDOUT, STDERR):
        if lines := run.last_output(name).splitlines():
            part = f"last {_OUTPUT_LINES} lines of " if len(lines) > _OUTPUT_LINES else ""
            shown = [f"  {printable(line.expandtabs())[:400]}" for line in lines[-_OUTPUT_LINES:]]
            typer.echo("\n".join([f"\nThe benchmark's {part}{name}:", *shown]), err=True)
    typer.echo(err=True)
