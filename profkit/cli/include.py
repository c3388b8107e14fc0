import typer

from profkit.runtimes.runner import INCLUDE


def include() -> None:
    """Print the folder that holds profkit.h, for a compiler's -I.

    \b
    Example:
      c++ -O2 -g -I "$(profkit include)" bench.cc -o bench
    """
    typer.echo(INCLUDE)
