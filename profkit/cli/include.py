"""`profkit include`"""

import typer


def include() -> None:
    """Print the folder that holds profkit.h, for a compiler's -I."""
    from profkit.microbench.build import NATIVE

    typer.echo(NATIVE)
