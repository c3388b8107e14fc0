"""The Firefox Profiler's own command line, as a judge of exported files."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support import needs

PACKAGE = "@firefox-devtools/profiler-cli@0.10.0"
FOLDER = needs.CACHE / "profiler-cli-0.10.0"


@contextmanager
def profiler(path):
    """Loads a file. Yields a function from a command's words to its JSON answer."""
    program = FOLDER / "node_modules" / ".bin" / "profiler-cli"
    if not program.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            [needs.tool("npm"), "install", "-s", "--prefix", FOLDER, PACKAGE], check=True
        )
    # A socket's path is short, so pytest's folders will not do.
    with tempfile.TemporaryDirectory() as sessions:
        env = os.environ | {"PROFILER_CLI_SESSION_DIR": sessions}

        def run(*words):
            return subprocess.run([program, *words], env=env, capture_output=True, text=True)

        try:
            # It allows its daemon half a second to start, which a busy machine can miss.
            assert any(run("load", path).returncode == 0 for _ in range(10))
            yield lambda words: json.loads(run(*words.split(), "--json").stdout)
        finally:
            run("stop", "--all")
