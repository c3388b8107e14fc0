from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from profkit.capture.options import RecordOptions
from profkit.cli.accuracy import Checking, checking
from profkit.cli.groups import option_groups
from profkit.cli.model import Threads, record_points, running
from profkit.cli.options import Words, recording, viewing
from profkit.microbench.operation import parse_operations
from profkit.microbench.options import RunnerOptions, thread_counts

if TYPE_CHECKING:
    from profkit.loading import LoadOptions
    from profkit.microbench.bench import Point
    from profkit.progress import Progress

_OWN_REFERENCES = ("eager", "portable")


@option_groups(runner=running, accuracy=checking, options=recording, view=viewing)
def op(
    expression: Annotated[
        str, Argument(help="Python for a function or module: torch.mm, 'nn.Linear(256, 64)'.")
    ],
    runner: RunnerOptions,
    accuracy: Checking,
    options: RecordOptions,
    view: "LoadOptions",
    inputs: Annotated[
        Words,
        Option(
            "--input",
            metavar="SHAPE[,SHAPE...]",
            help="The next argument, as 1x3x224x224. Add :DTYPE, :channels_last, or :const for "
            "a weight.",
        ),
    ] = None,
    kwarg: Annotated[
        Words, Option(metavar="NAME=VALUE", help="A keyword argument, in Python: dim=-1.")
    ] = None,
    dtype: Annotated[Words, Option(metavar="NAME[,NAME...]", help="Default: float32.")] = None,
    backend: Annotated[
        Words, Option(metavar="NAME[,NAME...]", help="portable (the default) or xnnpack.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Export a model of one operator, and record it.

    Several shapes, dtypes, backends or thread counts make a sweep with a chart. Exporting needs
    profkit's `export` extra.

    \b
    Example:
      profkit op torch.softmax --input 64x1000 --kwarg dim=-1 --reference eager -d local
    """
    from profkit.microbench.export import check_exporter, export_points, own_reference

    operations = parse_operations(expression, inputs or [], kwarg or [], dtype or [], backend or [])
    counts = thread_counts(threads or [])
    asked = accuracy.open(_OWN_REFERENCES)
    check_exporter()

    def make_points(progress: "Progress") -> list["Point"]:
        points = []
        for operation in operations:
            check = asked
            if check and accuracy.reference in _OWN_REFERENCES:
                reference = own_reference(accuracy.reference, operation, progress)
                check = replace(check, reference=reference)
            if check and "bfloat16" in operation.dtypes:  # Its outputs are saved as float32.
                check = replace(check, tolerances=check.tolerances.assuming("bfloat16"))
            points += export_points(operation, counts, check, progress)
        if len(operations) == 1:
            progress.note(f"the exported model is {points[0].model}")
        return points

    title = " ".join([expression, *(kwarg or [])])
    record_points(title, len(operations) * len(counts), make_points, runner, options, view)
