"""Data moves one way: each package may import only those listed for it."""

import re

import pytest

from tests.support.needs import REPOSITORY

READING = {"model", "errors", "readers", "symbols"}
ALLOWED = {
    "model": {"model"},
    "readers": READING,
    "exporters": {"model", "errors", "analysis", "exporters", "report"},
    "analysis": {"model", "errors", "analysis", "runtimes"},
    "runtimes": READING | {"runtimes", "inputs"},
    "symbols": {"model", "errors", "symbols", "ndk", "analysis"},
}


def imports(package):
    sources = (path.read_text() for path in (REPOSITORY / "profkit" / package).rglob("*.py"))
    return {name for text in sources for name in re.findall(r"from profkit\.(\w+)", text)}


@pytest.mark.parametrize("package", ALLOWED)
def test_a_package_imports_only_what_lies_below_it(package):
    assert imports(package) - ALLOWED[package] == set()
