"""ExecuTorch's prebuilt Linux libraries and headers, which link no torch."""

import platform
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

from profkit.tools.cache import cached
from profkit.tools.commands import run_tool
from profkit.tools.progress import Progress

VERSION = "1.5.1"
"""The first release whose wheel has the C++ libraries. Keep it equal to the `export` extra's."""

MACHINES = ("aarch64", "x86_64")


def is_host(machine: str) -> bool:
    return sys.platform == "linux" and platform.machine() == machine


def find_package(machine: str, progress: Progress) -> tuple[Path, str]:
    """The `executorch` folder of a wheel for `machine`, and its version."""
    installed = next(iter(metadata.distributions(name="executorch")), None)
    if installed and is_host(machine):
        folder = Path(str(installed.locate_file("executorch")))
        if (folder / "lib" / "libexecutorch.so").is_file():
            return folder, installed.version

    def download(folder: Path) -> None:
        progress.step(f"Downloading ExecuTorch {VERSION} for {machine} (once)")
        _download(machine, folder)

    return cached("executorch", (VERSION, machine), download) / "executorch", VERSION


def _download(machine: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        # The libraries are the same for every Python, so any version that has a wheel will do.
        wanted = [f"--platform=manylinux_2_28_{machine}", "--python-version=3.11"]
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        run_tool(
            [*pip, *wanted, "--dest", downloads, f"executorch=={VERSION}"],
            f"cannot download executorch {VERSION} for {machine}. Check that pip is installed and "
            "reaches its index, or give a checkout with --executorch or a binary with --runner.",
        )
        with zipfile.ZipFile(next(Path(downloads).glob("*.whl"))) as wheel:
            needed = ("executorch/lib/", "executorch/include/")
            wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(needed)])
