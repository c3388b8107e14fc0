"""Reading a suite file. A mistake is refused with its key, and the nearest valid name."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from profkit.errors import InputError
from profkit.suite.names import dotted, matches, unknown
from profkit.suite.schema import FORMAT_VERSION, Device, Layer, Run, Selector, Suite, Variant

MAX_BYTES = 1 << 20
MAX_LINEAGE = 32


def read_suite(path: Path) -> Suite:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a suite file.")
    try:
        fields = tomllib.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if isinstance(version := fields.get("format"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} is a suite of format {version}, and this profkit reads up to "
            f"{FORMAT_VERSION}. Upgrade profkit."
        )
    try:
        suite = Suite.model_validate({"name": path.stem} | fields)
    except ValidationError as error:
        raise InputError(f"{path}: {first_mistake(error)}") from None
    for mistake in _bad_references(suite):
        raise InputError(f"{path}: {mistake}")
    return suite


def first_mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    # Pydantic adds the member of a union that it tried.
    place = [key for key in first["loc"] if key not in ("str", "list[str]")]
    if first["type"] == "missing":
        reason = f"this key is needed{'. Add `format = 1`' * (place == ['format'])}."
    elif place == ["format"] and first["input"] == "1":
        reason = "it is text. Write the number without quotes: `format = 1`."
    elif first["type"] in ("enum", "literal_error") and isinstance(first["input"], str):
        reason = unknown(
            "value", first["input"], re.findall(r"\w+(?='|$)", first["ctx"]["expected"])
        )
    elif first["type"] == "value_error":
        reason = str(first["ctx"]["error"])
    else:
        reason = f"{first['msg'][0].lower()}{first['msg'][1:]}; it is {first['input']!r:.60}."
    return f"{dotted(*place)}: {reason}" if place else reason


def lineage(suite: Suite, name: str) -> list[str]:
    """A variant and those that it extends, the most basic first. A loop ends past the limit."""
    names = [name]
    while (parent := suite.variants[names[0]].extends) in suite.variants:
        if len(names) > MAX_LINEAGE:
            break
        names.insert(0, parent)
    return names


def _bad_references(suite: Suite) -> Iterator[str]:
    for name, model in suite.models.items():
        key = dotted("models", name, "runner")
        if model.runner is None and len(suite.runners) > 1:
            yield f"{key}: this key is needed, to choose from {', '.join(suite.runners)}."
        if model.runner is not None and model.runner not in suite.runners:
            yield f"{key}: {unknown('runner', model.runner, suite.runners)}"
    for name, variant in suite.variants.items():
        key = dotted("variants", name, "extends")
        if variant.extends is not None and variant.extends not in suite.variants:
            yield f"{key}: {unknown('variant', variant.extends, suite.variants)}"
        if len(names := lineage(suite, name)) > MAX_LINEAGE:
            chain = ", ".join(dict.fromkeys(reversed(names)))
            yield f"{key}: {chain} extend one another in a loop, or over {MAX_LINEAGE} deep."
    for name, runner in suite.runners.items():
        if runner.requests and runner.compile:
            yield (
                f"{dotted('runners', name, 'requests')}: a runner that compiles cannot take "
                "requests, since a compiler makes native code of its input."
            )
    known = _selectable(suite)
    for name, device in suite.devices.items():
        for backend in device.backends.keys() - known["backends"]:
            key = dotted("devices", name, "backends")
            yield f"{key}: {unknown('backend', backend, known['backends'])}"
    for place, selector in _selectors(suite):
        for kind in known:
            for pattern in getattr(selector, kind):
                if not any(matches(each, [pattern]) for each in known[kind]):
                    yield f"{dotted(*place, kind)}: {unknown(kind[:-1], pattern, known[kind])}"


def _selectable(suite: Suite) -> dict[str, list[str]]:
    tables = ("models", "variants", "runs", "devices", "runners")
    layers: list[Layer] = [each for table in tables for each in getattr(suite, table).values()]
    layers += [each for device in suite.devices.values() for each in device.backends.values()]
    # A filter may well name a precision that no model has yet.
    common = ["fp32", "fp16", "bf16", "int8", "int4"]
    return {table: list(getattr(suite, table)) for table in tables} | {
        "backends": [run.backend for run in suite.runs.values()],
        "precisions": [*common, *(model.precision for model in suite.models.values())],
        "tags": [tag for layer in layers for tag in layer.tags],
    }


def _selectors(suite: Suite) -> Iterator[tuple[Iterable[str], Selector]]:
    for name, preset in suite.presets.items():
        yield ("presets", name), preset
    for table in ("variants", "runs", "devices"):
        entries: dict[str, Variant | Run | Device] = getattr(suite, table)
        for name, entry in entries.items():
            yield (table, name, "only"), entry.only
