"""No password, signature or value of a variable reaches what a suite itself writes."""

import json
import shutil
from pathlib import Path

from profkit.suite import summary
from profkit.suite.result import SuiteResult
from tests.compatibility.interface import FORMAT_1
from tests.support.cli import invoke
from tests.support.suites import by_model, run_suite

# urllib takes the password for a port, and quotes it. So nothing is connected to.
URL = "https://me:SECRET1@127.0.0.1/m.bin?sig=SECRET2"
SUITE = f"""
format = 1
[runners.plain]
command = ["sh", "-c", "{{script}}", "{URL}"]
vars.script = ""
env = {{ ANY = "SECRET3", KEY = "first\\nSECRET4", THREADS = "7", BACKEND = "xnnpack" }}
[runners.built]
compile = ["sh", "-c", 'echo "cannot get $0" >&2; exit 1', "{URL}", "{{output}}"]
command = ["{{output}}"]
[models]
fetched = {{ runner = "plain", source = "{URL}" }}
pushed = {{ runner = "plain", source = "suite.toml", push = ["{URL}"] }}
compiled = {{ runner = "built", source = "suite.toml" }}
[models.talks]
runner = "plain"
source = "suite.toml"
vars.script = 'echo $BACKEND refused $ANY $KEY at $0 >&2; exit 7'
[runs.quick]
profiler = "none"
backend = "xnnpack"
[devices.host]
local = true
"""


def written(folder):
    page = summary._page(SuiteResult.open(folder), folder)  # In index.html it is compressed.
    return json.dumps(page) + "".join(x.read_text("utf-8") for x in folder.iterdir() if x.is_file())


def test_no_message_holds_a_secret(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    Path("suite.toml").write_text(SUITE)

    printed = run_suite("-o", "out", status=4)

    messages = by_model("out", "message")
    assert "SECRET" not in written(Path("out")) + printed
    assert "status 7" in messages["talks"] and "refused" in messages["talks"]
    assert "cannot get https://127.0.0.1/m.bin" in messages["compiled"]
    assert "cannot fetch" in messages["fetched"] and "does not exist" in messages["pushed"]


def test_an_older_result_does_not_leak_through_a_merge():
    part = shutil.copytree(FORMAT_1 / "result", Path("part"))
    data = json.loads((part / "suite.json").read_text())
    data["notes"] = [URL]
    data["cases"][0] |= {"status": "failed", "message": f"SECRET3 is refused by {URL}"}
    data["cases"][0]["labels"]["backend"] = URL
    (part / "suite.json").write_text(json.dumps(data))
    (manifest,) = part.glob("cases/*/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"env": {"ANY": "SECRET3"}}))

    invoke("suite", "merge", part, "-o", "out", status=4)

    assert "SECRET" not in written(Path("out"))
    assert by_model("out", "message")["checked"].startswith("$ANY is refused by https://127")
