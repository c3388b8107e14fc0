from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from profkit.cli.compare import Format, output_file, write_result
from profkit.cli.options import Words, fetched
from profkit.measure.options import TOLERANCE

_DEFAULT_PAGE = Path("accuracy.html")

Tolerance = Annotated[Words, Option(metavar=TOLERANCE.metavar, help=TOLERANCE.help)]


def accuracy(
    reference: Annotated[
        str, Argument(help="The right outputs: a run, a folder, an .npy, an .npz or a raw file.")
    ],
    new: Annotated[str, Argument(help="The outputs to check.")],
    tolerance: Tolerance = None,
    dtype: Annotated[
        str | None, Option(metavar="NAME", help="Of raw files. Default: the other side's.")
    ] = None,
    shape: Annotated[
        str | None, Option(metavar="1x1000", help="Of raw files. Default: the other side's.")
    ] = None,
    format: Format = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Default: stdout; accuracy.html for a page."),
    ] = None,
) -> None:
    """Say whether NEW's output tensors agree with REFERENCE's. If they do not, exit with 1.

    \b
    Example:
      profkit accuracy fp32.npy int8.npy --tolerance int8
    """
    from profkit.accuracy.comparing import compare_outputs
    from profkit.accuracy.outputs import tensor_files
    from profkit.accuracy.summary import notices
    from profkit.cli.console import warn_of
    from profkit.runs.overwriting import check_target

    sides, output = [fetched(reference), fetched(new)], output_file(format, output, _DEFAULT_PAGE)
    check_target(output, [file for side in sides for file in tensor_files(side)])
    result = compare_outputs(*sides, tolerance=tolerance or (), dtype=dtype, shape=shape)
    write_result(result.render, format, output)
    warn_of(notices(result))
    if not result.passed:
        raise typer.Exit(1)
