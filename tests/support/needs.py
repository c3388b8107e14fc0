"""What a test needs from outside the repository. Each helper skips, with the reason, without it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
CACHE = Path(os.environ.get("PROFKIT_TEST_CACHE", Path.home() / ".cache" / "profkit-tests"))
"""Keeps downloaded tools and images between runs."""

# Other projects' recordings, with the reference tools' answers. They are not ours to distribute.
SAMPLES = Path(os.environ.get("PROFKIT_SAMPLES", REPOSITORY.parent / "shared" / "samples"))


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def conda_tool(name):
    """A program from conda-forge, installed into the cache when it is first needed."""
    program = CACHE / name / "bin" / name
    if not program.exists():
        create = [tool("micromamba"), "create", "-q", "-y", "-c", "conda-forge"]
        subprocess.run([*create, "-p", CACHE / name, name], check=True)
    return program


def sample(relative):
    path = SAMPLES / relative
    if not path.exists():
        pytest.skip(f"the reference capture {relative} is absent; set PROFKIT_SAMPLES")
    return path
