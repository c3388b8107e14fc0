"""What users' programs can rest on, a promise a line.

`python -m tests.compatibility.interface` prints the lines that `interface.txt` lacks.
"""

import inspect
import json
import re
from pathlib import Path

import typer

import profkit
from profkit.cli import app
from tests.support.cli import profkit as run
from tests.support.needs import REPOSITORY

RELEASED = Path(__file__).with_name("interface.txt")
FORMAT_1 = Path(__file__).with_name("format-1")
SAMPLE = REPOSITORY / "traces" / "sample"
CASE = FORMAT_1 / "result" / "cases" / "checked.plain.two.host"

# Their keys are the user's or the device's.
_OPEN_MAPPINGS = {"about", "labels", "env", "limits"}
# Public to profkit's own outputs only.
_INTERNAL = {"page_data", "word", "top1", "speed_word", "speed_verdict", "result"}


def released():
    return set(RELEASED.read_text().splitlines())


def offered():
    command = typer.main.get_command(app)
    return {*_command_line(command, "profkit"), *_python(), *_json()}


def _command_line(command, name):
    yield f"cli {name}"
    for parameter in command.params:
        for flag in (x for x in [*parameter.opts, *parameter.secondary_opts] if x[0] == "-"):
            yield f"cli {name} {flag}"
    usage = command.get_help(typer.Context(command))
    for flag, choices in re.findall(r"^  (--[\w-]+) [<\[]([\w|]+\|\w+)", usage, re.MULTILINE):
        yield from (f"cli {name} {flag}={choice}" for choice in choices.split("|"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command_line(inner, f"{name} {word}")


def _python():
    for name in profkit.__all__:
        yield f"python {name}"
        if hasattr(value := getattr(profkit, name), "exit_code"):
            yield f"python {name}.exit_code={value.exit_code}"
        elif name not in ("Accuracy", "Comparison", "Report"):
            yield from _parameters(name, value)
        else:  # Users get these from profkit, and never make one.
            for member, each in vars(value).items():
                if not member.startswith(("_", "model_")) and member not in _INTERNAL:
                    yield f"python {name}.{member}"
                    if inspect.isfunction(each):
                        yield from _parameters(f"{name}.{member}", each)


def _parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = f"{place}:" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        optional = "" if parameter.default is parameter.empty else "="
        if parameter.name != "self":
            yield f"python {name}({where}{parameter.name}{optional})"


def _json():
    def printed(*words):
        return json.loads(run(*words, "--format", "json").stdout)

    documents = {
        "report": [profkit.load(each).to_dict() for each in (SAMPLE, CASE)],
        "compare": [profkit.compare(each, each).to_dict() for each in (SAMPLE, CASE)],
        "accuracy": [profkit.compare_outputs(CASE, CASE).to_dict()],
        "suite plan": [printed("suite", "plan", FORMAT_1 / "suite.toml")],
        "symbols list": [printed("symbols", "list", "--store", FORMAT_1 / "store")],
    }
    for command, each in documents.items():
        yield from (f"json {command} {key}" for document in each for key in keys(document))


def keys(node, path=""):
    if isinstance(node, dict):
        for key, value in node.items():
            yield f"{path}.{key}"
            if key not in _OPEN_MAPPINGS:
                yield from keys(value, f"{path}.{key}")
    elif isinstance(node, list):
        for item in node:
            yield from keys(item, f"{path}[]")


if __name__ == "__main__":
    print(*sorted(offered() - released()), sep="\n")
