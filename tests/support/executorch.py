"""The ExecuTorch runner, built once and kept between test runs."""

import platform

import pytest

from profkit.runtimes.executorch.build import build_runner
from profkit.runtimes.runner import RunnerOptions, Target
from profkit.tools.progress import Progress
from tests.support import needs


@pytest.fixture(scope="module")
def runner_cache():
    needs.tool("cmake")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROFKIT_CACHE", str(needs.CACHE / "microbench"))
        yield


@pytest.fixture(scope="module")
def runner(runner_cache):
    return build_runner(Target(platform.machine()), RunnerOptions(), Progress())


def needs_export():
    """Returns torch."""
    pytest.importorskip("executorch.exir", reason="profkit's `export` extra is not installed")
    return pytest.importorskip("torch")
