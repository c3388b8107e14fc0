"""`profkit accuracy`, and the options with which `model`, `op` and `ab` check theirs."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer
from typer import Argument, Option

from profkit.accuracy.tolerances import Tolerances
from profkit.cli.compare import Format, output_file, write_result
from profkit.cli.options import Words, fetched

if TYPE_CHECKING:
    from profkit.microbench.checking import Check

_DEFAULT_PAGE = Path("accuracy.html")

Tolerance = Annotated[
    Words,
    Option(
        metavar="PRECISION|NAME=LIMIT",
        help="fp16, bf16 or int8 for a model that computes so; or limits, such as "
        "atol=1e-3,rtol=1e-2 or cosine_similarity=0.99. Default: by each output's dtype.",
    ),
]


class Checking(NamedTuple):
    reference: str | None
    dataset: Path | None
    tolerances: Tolerances

    def open(self, keywords: Collection[str] = ()) -> "Check | None":
        """A reference among `keywords` is one that the command itself goes on to supply."""
        from profkit.accuracy.dataset import Dataset
        from profkit.microbench.checking import Check
        from profkit.microbench.references import open_reference, split_name

        if not (self.reference or self.dataset or self.tolerances != Tolerances()):
            return None
        reference = None
        if self.reference and self.reference not in keywords:
            file, name = split_name(self.reference)
            reference = open_reference(fetched(file), name)
        dataset = Dataset.open(self.dataset) if self.dataset else None
        check = Check(reference, dataset, self.tolerances)
        check.validate(has_reference=bool(self.reference))
        return check


def checking(
    reference: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="Check the outputs against a .pte, eager PyTorch as FILE.py:NAME, or stored "
            "outputs. `op` also takes eager and portable, and `ab` base.",
        ),
    ] = None,
    dataset: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            parser=fetched,
            help="Check on these inputs. As CLASS/NAME.npy, they also give top-1 accuracy.",
        ),
    ] = None,
    tolerance: Tolerance = None,
) -> Checking:
    """A group for `option_groups`."""
    return Checking(reference, dataset, Tolerances.parse(tolerance))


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
    from profkit.output.files import check_target

    sides, output = [fetched(reference), fetched(new)], output_file(format, output, _DEFAULT_PAGE)
    check_target(output, [file for side in sides for file in tensor_files(side)])
    result = compare_outputs(*sides, tolerance=tolerance or (), dtype=dtype, shape=shape)
    write_result(result.render, format, output)
    warn_of(notices(result))
    if not result.passed:
        raise typer.Exit(1)
