"""Imports go one way: down the table in docs/design.md. Lazy and type-only ones count too."""

import ast
import re
from graphlib import TopologicalSorter

from profkit.runtimes.registry import PACKAGES
from tests.support.needs import REPOSITORY

SOURCE = REPOSITORY / "profkit"
LAYERS = [
    name
    for row in re.findall(r"^\| (`.*?) \|", (REPOSITORY / "docs/design.md").read_text(), re.M)
    for name in re.findall(r"`(\w+)`", row)
]
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if path.parent != SOURCE or not path.name.startswith("__")
}


def imports(module):
    """The modules of profkit that it names."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                found.add(whole if whole.removeprefix("profkit.") in MODULES else node.module)
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return {name.removeprefix("profkit.") for name in found if name.startswith("profkit.")}


GRAPH = {module: imports(module) for module in MODULES}


def layer(module):
    return module.partition(".")[0]


def test_the_design_lists_every_package():
    assert sorted(LAYERS) == sorted(set(map(layer, MODULES)))


def test_nothing_imports_from_a_layer_above_its_own():
    upward = [
        (module, used)
        for module, uses in GRAPH.items()
        for used in uses
        if LAYERS.index(layer(used)) < LAYERS.index(layer(module))
    ]

    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(MODULES)


def test_the_profile_stands_alone_and_exporters_use_no_reader():
    def layers_used_by(package):
        return {layer(used) for name in GRAPH if name.startswith(package) for used in GRAPH[name]}

    assert layers_used_by("profile") == {"profile"}
    assert "readers" not in layers_used_by("report.export")


def test_nothing_outside_a_runtime_imports_from_it():
    own = tuple(f"runtimes.{name}" for name in PACKAGES)
    users = {name for name, uses in GRAPH.items() if any(used.startswith(own) for used in uses)}

    assert users and all(name.startswith(own) for name in users)
