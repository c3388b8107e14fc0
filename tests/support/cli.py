"""Running profkit's command line, in this process unless a test is about the process itself."""

import gc
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import ExitStack, chdir, contextmanager
from unittest.mock import patch

import pytest

COMMAND = [sys.executable, "-m", "profkit"]
DEADLINE = 600


def profkit(*arguments, status=0, cwd=".", env=None, input=""):
    """The real `main`, without the cost of starting Python. Only the main thread may call it."""
    from profkit.cli import main

    words = ["profkit", *map(str, arguments)]
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
        os.pwrite(files[0].fileno(), input.encode(), 0)
        with _standard_streams(files), _like_a_new_process(words, env), chdir(cwd), _deadline():
            try:
                code = main()
            except SystemExit as ending:
                code = ending.code
        printed = [_text(file) for file in files[1:]]
    return _checked(subprocess.CompletedProcess(words, code or 0, *printed), status)


def invoke(*arguments, status=0):
    """All that it printed, on both streams."""
    done = profkit(*arguments, status=status)
    return done.stdout + done.stderr


def profkit_process(*arguments, status=0, **options):
    """For signals, pipes, limits, imports and exit handlers, and for commands run in threads."""
    command = [*COMMAND, *map(str, arguments)]
    options |= {"capture_output": True, "encoding": "utf-8", "timeout": DEADLINE}
    return _checked(subprocess.run(command, **options), status)


def report_json(*arguments, **options):
    return json.loads(profkit("report", *arguments, "--format", "json", **options).stdout)


def warning_codes(report):
    return {warning["code"] for warning in report["warnings"]}


def _checked(done, status):
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "profkit has a bug" not in done.stderr
    return done


def _text(file):
    with open(file.fileno(), encoding="utf-8", closefd=False) as text:
        text.seek(0)
        return text.read()


@contextmanager
def _standard_streams(files):
    """By descriptor, so that what native code and child processes print is seen too."""
    # Libraries keep the stream that they see on import, so these two must never be closed.
    outputs = {"stdout": sys.__stdout__, "stderr": sys.__stderr__}

    def flush():
        for stream in outputs.values():
            stream.flush()

    flush()
    with ExitStack() as stack:
        for descriptor, file in enumerate(files):
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(file.fileno(), descriptor)
        stack.callback(flush)
        stdin = stack.enter_context(open(0, encoding="utf-8", closefd=False))
        with patch.multiple(sys, stdin=stdin, **outputs):
            yield


@contextmanager
def _like_a_new_process(words, env):
    with ExitStack() as stack:
        stack.enter_context(patch.object(sys, "argv", words))
        stack.enter_context(patch.dict(os.environ, dict(env or {}), clear=env is not None))
        stack.enter_context(patch.object(tempfile, "tempdir", None))  # It remembers TMPDIR.
        # pytest would keep log records and warnings from standard error, where a user sees them.
        stack.enter_context(patch.object(logging.root, "handlers", []))
        stack.enter_context(warnings.catch_warnings(action="default"))
        for hidden in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", hidden)
        warnings.showwarning = _show_warning
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.callback(gc.set_threshold, *gc.get_threshold())
        # Finalizers remove temporary folders. Freezing spares the collector all older objects.
        gc.freeze()
        stack.callback(gc.unfreeze)
        stack.callback(gc.collect)
        _forget_connections()
        stack.callback(_forget_connections)
        stack.callback(_forget_scripts, set(sys.modules))
        yield


def _show_warning(message, category, filename, lineno, file=None, line=None):
    sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))


def _forget_connections():
    """fsspec reuses a file system, with the address and keys that the environment first gave."""
    if s3fs := sys.modules.get("s3fs"):
        s3fs.S3FileSystem.clear_instance_cache()


def _forget_scripts(known):
    """What a user's script imported from beside itself. Another test may reuse the name."""
    installed = (*filter(os.path.isabs, sys.path), *sys.modules["profkit"].__path__)
    for name in sys.modules.keys() - known:
        spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
        if spec and spec.has_location and not spec.origin.startswith(installed):
            del sys.modules[name]


@contextmanager
def _deadline():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"profkit ran for {DEADLINE} seconds"))
    signal.alarm(DEADLINE)
    try:
        yield
    finally:
        signal.alarm(0)
