"""The Firefox Profiler's own command line, as a judge of exported files."""

import json
import os
import subprocess
import tempfile
import time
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
        env = os.environ | {
            "PROFILER_CLI_SESSION_DIR": sessions,
            "PROFILER_CLI_NO_SYMBOLICATE": "1",
        }

        def run(*words):
            return subprocess.run([program, *words], env=env, capture_output=True, text=True)

        try:
            # It allows its daemon half a second to start, which a busy machine can miss.
            deadline = time.monotonic() + 60
            while (loaded := run("load", path)).returncode and time.monotonic() < deadline:
                time.sleep(1)
            assert loaded.returncode == 0, loaded.stderr
            yield lambda words: json.loads(run(*words.split(), "--json").stdout)
        finally:
            run("stop", "--all")
