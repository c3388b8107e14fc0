import os
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from profkit.capture.options import RecordOptions
from profkit.cli.accuracy import Checking, checking
from profkit.cli.compare import Judging, judging, show_comparison
from profkit.cli.groups import option_groups
from profkit.cli.model import running
from profkit.cli.options import recording, viewing
from profkit.cli.publish import upload_failure_last
from profkit.errors import InputError
from profkit.microbench.options import RunnerOptions, check_model

if TYPE_CHECKING:
    from profkit.loading import LoadOptions
    from profkit.progress import Progress

DEFAULT_LAUNCHES = 10
SIDES = ("base", "new")
PAGE = "comparison.html"


@option_groups(judge=judging, accuracy=checking, options=recording, runner=running, view=viewing)
def ab(
    base: Annotated[str, Option(metavar="COMMAND", help="A command in quotes, or a .pte model.")],
    new: Annotated[str, Option(metavar="COMMAND", help="What to compare with it.")],
    judge: Judging,
    accuracy: Checking,
    options: RecordOptions,
    runner: RunnerOptions,
    view: "LoadOptions",
) -> None:
    """Record two commands or models in turns on one device, and compare them.

    Each is launched once under the profilers, then 10 times without unless --launches says
    otherwise. A regression exits with 1, and with --reference so do wrong outputs. Words after a
    model, such as --threads=4, go to its runner.

    \b
    Examples:
      profkit ab --base './old model.bin' --new './new model.bin'
      profkit ab --base mv2.pte --new mv2-xnnpack.pte --reference base -d local
    """
    from profkit.cli.console import destination, say, shown_progress
    from profkit.cli.record import show_output
    from profkit.comparison.result import Comparison, Side
    from profkit.microbench.checking import record_checked
    from profkit.runs.folder import check_parent, new_folder
    from profkit.workflow import raise_for_ending

    options = replace(options, launches=options.launches or DEFAULT_LAUNCHES)
    check_parent(options.output, SIDES, options.force)
    if (check := accuracy.open(["base"])) and accuracy.reference == "base":
        check = replace(check, against_first=True)
    with shown_progress() as progress:
        commands = [_command(text, runner, options, view, progress) for text in (base, new)]
        folder = options.output or new_folder("ab")
        subjects = [(command, folder / side) for command, side in zip(commands, SIDES, strict=True)]
        try:
            recorded = record_checked(subjects, check, options, view, progress)
        finally:
            if not options.output and not any(folder.iterdir()):
                folder.rmdir()
    with upload_failure_last([run for run, _ in recorded]):
        for run, _ in recorded:
            if run.manifest.ending.failure:
                show_output(run)
            raise_for_ending(run)

        first, second = (Side.of(str(run.path), loaded) for run, loaded in recorded)
        comparison = Comparison([first], second, judge.rules)
        with destination(folder / PAGE) as file:
            file.write(comparison.render("html").encode(errors="replace"))
        say("note", f"the runs are in {folder}, and the page is {folder / PAGE}")
        show_comparison(comparison, judge, folder / PAGE if judge.format == "html" else None)


def _command(
    text: str,
    runner: RunnerOptions,
    options: RecordOptions,
    view: "LoadOptions",
    progress: "Progress",
) -> list[str]:
    """Words after a model go to the runner: `mv2.pte --threads=4`."""
    from profkit.microbench.bench import Bench, Point
    from profkit.runs.remote import fetch

    slashed = text.replace("\\", "/") if os.name == "nt" else text  # shlex would drop a backslash.
    try:
        words = [text] if os.path.isfile(text) else shlex.split(slashed)  # noqa: PTH113 - never raises.
    except ValueError as error:
        raise InputError(f"cannot split {text!r} into words: {error}. Check its quotes.") from error
    if not words or not words[0].partition("#sha256=")[0].lower().endswith(".pte"):
        return words
    check_model(model := fetch(words[0], progress=progress))
    return [*Bench(runner, options, view, progress).command(Point(model)), *words[1:]]
