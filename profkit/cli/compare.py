"""`profkit compare`, and the options and output that `profkit ab` shares with it."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer
from typer import Argument, Option

from profkit.cli.groups import option_groups
from profkit.cli.options import Words, fetched, filtering, viewing
from profkit.comparison.rules import DEFAULT_PERCENT, FailOn, Policy, Rules
from profkit.report.formats import ReportFormat

if TYPE_CHECKING:
    from profkit.analysis.filters import Filters
    from profkit.comparison.result import Comparison
    from profkit.loading import LoadOptions

_DEFAULT_PAGE = Path("comparison.html")


class Judging(NamedTuple):
    rules: Rules
    format: ReportFormat | None
    rows: int


def judging(
    threshold: Annotated[
        Words,
        Option(
            metavar="[PATTERN=]LIMIT",
            help="The change that matters: 3 (percent), 0.2ms, or load_time=10%,1ms. A PATTERN is "
            f"a metric, a case or CASE:METRIC, with wildcards. Default: {DEFAULT_PERCENT}.",
        ),
    ] = None,
    gate: Annotated[
        Words, Option(metavar="PATTERN", help="What decides the verdict. Default: latency.")
    ] = None,
    higher_is_better: Annotated[
        Words, Option(metavar="PATTERN", help="Besides rates and accuracies.")
    ] = None,
    exact: Annotated[
        Words, Option(metavar="PATTERN", help="Metrics without noise, besides sizes.")
    ] = None,
    fail_on: Annotated[
        Words,
        Option(
            metavar="WHAT",
            help=f"What exits 1 besides a regression: {', '.join(list(FailOn)[1:])}.",
        ),
    ] = None,
    policy: Annotated[
        Policy, Option(case_sensitive=False, help="`tflite` applies that suite's rules instead.")
    ] = Policy.PROFKIT,
    backend: Annotated[
        Words, Option(metavar="NAME", help="For --policy tflite: each input's backend, in order.")
    ] = None,
    format: Annotated[
        ReportFormat | None,
        Option(case_sensitive=False, help="Default: by the output file's suffix, else text."),
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="Rows per text or Markdown table.")] = 10,
) -> Judging:
    """A group for `option_groups`."""
    rules = Rules.parse(threshold, gate, higher_is_better, exact, fail_on, policy, backend)
    return Judging(rules, format, top)


@option_groups(judge=judging, view=viewing, filters=filtering)
def compare(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="BASE NEW",
            parser=fetched,
            help="Run folders or capture files. --policy tflite takes several as BASE.",
        ),
    ],
    judge: Judging,
    view: "LoadOptions",
    filters: "Filters",
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="Default: stdout; comparison.html for a page."
        ),
    ] = None,
) -> None:
    """Say whether NEW is slower than BASE, and why. A regression exits with 1."""
    from profkit.cli.console import shown_progress
    from profkit.comparison.result import Comparison, Side
    from profkit.loading import load_inputs

    options = replace(view, filters=filters)
    with shown_progress(log=False) as progress:
        *bases, new = (Side(str(p), load_inputs([p], options, progress).analysis) for p in inputs)
        progress.step("Comparing")
        comparison = Comparison(bases, new, judge.rules)
    show_comparison(comparison, judge, output)


def show_comparison(comparison: "Comparison", judge: Judging, output: Path | None = None) -> None:
    """Write to `output` or stdout, and exit with 1 if the gate fails."""
    from profkit.cli.console import destination, show, warn_of

    format = judge.format or (ReportFormat.of(output) if output else ReportFormat.TEXT)
    if format is ReportFormat.HTML:
        output = output or _DEFAULT_PAGE
    to_stdout = output is None or str(output) == "-"
    # On a terminal the warnings would otherwise appear twice.
    own_warnings = not (to_stdout and format is ReportFormat.TEXT and sys.stdout.isatty())
    text = comparison.render(format, rows=judge.rows, warnings=own_warnings)
    with destination(output) as file:
        file.write(text.encode(errors="replace"))
    if not to_stdout:
        show(comparison.render(rows=judge.rows, warnings=False) + f"\nComparison: {output}\n")
    warn_of(comparison.warnings)
    if not comparison.passed:
        raise typer.Exit(1)
