"""Suite files for tests, and reading what running them leaves."""

import json
from pathlib import Path

from tests.support.cli import invoke
from tests.support.needs import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "suites"

# The compiler joins the model and the flags into a script, and counts how often it is called.
SCRIPTED = """
format = 1
[runners.sh]
compile = [
  "sh", "-c",
  'echo >>"$0/log"; out=$1; cp "$2" "$out"; shift 2; for x; do echo "$x" >>"$out"; done',
  "{suite}/calls", "{output}", "{model}", "{flags}",
]
version = []
command = ["sh", "{output}", "{args}"]
[runs.quick]
profiler = "none"
launches = 1
[devices.host]
local = true
"""


def reporting(nanoseconds):
    """A model that is a script, and prints its latency as Google Benchmark would."""
    rows = "".join(f"echo BM_x {nanoseconds + n} ns {nanoseconds} ns 10\n" for n in range(8))
    return f"echo Benchmark Time CPU Iterations\n{rows}"


def write_suite(folder, models, extra="", head=SCRIPTED):
    """`models` are scripts, by name."""
    (folder / "calls").mkdir(exist_ok=True)
    text = head + extra
    for number, (name, script) in enumerate(models.items()):
        (folder / f"model-{number}").write_text(script)
        text += f'\n[models.{json.dumps(name)}]\nsource = "model-{number}"\n'
    (folder / "suite.toml").write_text(text, "utf-8")
    return folder / "suite.toml"


def outcomes(folder):
    return {case["id"]: case for case in json.loads((folder / "suite.json").read_text())["cases"]}


def statuses(folder):
    return {name: case["status"] for name, case in outcomes(folder).items()}


def run_suite(*arguments, status=0, device="local"):
    """The working folder's suite.toml, in this process."""
    return invoke("suite", "run", "suite.toml", "-d", device, *arguments, status=status)


def by_model(folder, field="status"):
    return {case["labels"]["model"]: case[field] for case in outcomes(Path(folder)).values()}
