from pathlib import Path
from typing import Annotated

from typer import Argument


def publish(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A program, a model, a run or any folder.")
    ],
    url: Annotated[
        str, Argument(metavar="URL", help="s3://BUCKET/PREFIX, another fsspec URL, or a folder.")
    ],
) -> None:
    """Upload a file or folder under its content hash, and print its URL.

    That URL works wherever a path does.

    \b
    Example:
      profkit publish mv2.pte s3://team/profkit
    """
    from profkit.cli.console import show, shown_progress
    from profkit.runs import remote

    with shown_progress(log=False) as progress:
        published = remote.publish(path, url, progress)
    show(f"{published}\n")
