"""Running a build tool on the host."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from profkit.errors import InputError

_LINES_SHOWN = 25


def run_tool(command: Sequence[str | Path], failure: str) -> None:
    """On failure, raises with `failure` followed by the end of what the tool printed."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        lines = done.stdout.decode("utf-8", "replace").splitlines()
        raise InputError("\n".join([failure, *lines[-_LINES_SHOWN:]]))
