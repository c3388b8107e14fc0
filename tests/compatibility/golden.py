"""The figures of traces/sample. `sample-report.json` is what this printed at the first release."""

import json
from pathlib import Path

import profkit
from tests.compatibility.interface import SAMPLE

RELEASED = Path(__file__).with_name("sample-report.json")
_BENCHMARK_PID = 527


def figures():
    """Its JSON report, with the heaviest functions, and without prose and other processes."""
    text = profkit.load(SAMPLE).render("json")
    report = json.loads(text, parse_float=lambda digits: float(f"{float(digits):.10g}"))
    for key in ("about", "warnings", "launches"):
        del report[key]
    for key in ("running", "counters"):
        report[key] = [row for row in report[key] if row["pid"] == _BENCHMARK_PID]
    for event in report["events"]:
        del event["functions"][5:]
    for operator in report["operators"]:
        del operator["functions"][1:]
    return report


def with_keys_of(old, new):
    """`new` without the keys that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(with_keys_of, old, new), *new[len(old) :]]
    return new


def _laid_out(node, indent=""):
    """JSON in which an object or array that holds no objects takes one line."""
    if "{" not in (line := json.dumps(node))[1:]:
        return line
    inner = f"{indent}  "
    if isinstance(node, dict):
        rows = [f'"{key}": {_laid_out(value, inner)}' for key, value in node.items()]
    else:
        rows = [_laid_out(item, inner) for item in node]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}{line[-1]}"


if __name__ == "__main__":
    print(_laid_out(figures()))
