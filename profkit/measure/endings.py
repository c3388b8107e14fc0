"""Turning a run that ended badly into an error that says what to try."""

import re

from profkit.errors import BenchmarkError, DeviceError
from profkit.runs.folder import STDERR, Run
from profkit.runs.manifest import Cause

_MISSING_LIBRARY = re.compile(r'library "(\S+)" not found|(\S+): cannot open shared object')
_APP_ADVICE = {
    Cause.NOT_STARTED: ". Check --activity, and that the manifest exports it",
    Cause.CRASH: "",
    Cause.LOW_MEMORY: (
        ". A shell program of the same size is seldom killed. Close other apps, or use a smaller "
        "model"
    ),
    Cause.NO_RESULT: ". Check the extras, and that --result or --until says what the app ends with",
}


def raise_for_ending(run: Run) -> None:
    manifest = run.manifest
    if manifest.ending.interrupted:
        raise KeyboardInterrupt
    if manifest.device_error:
        raise DeviceError.keeping(run.path, manifest.device_error)
    if failure := manifest.ending.failure:
        subject = "app" if manifest.launch_mode == "app" else "benchmark"
        log = "".join(f"\n  {line}" for line in manifest.ending.evidence)
        raise BenchmarkError.keeping(run.path, f"the {subject} {failure}{_advice(run)}.", log)


def _advice(run: Run) -> str:
    manifest = run.manifest
    if cause := manifest.ending.cause:
        if cause is Cause.NO_RESULT and manifest.ending.timed_out:
            return f" after {manifest.timeout:g} s{_APP_ADVICE[cause]}, or raise --timeout"
        return _APP_ADVICE[cause]
    if manifest.ending.timed_out:
        return f" after {manifest.timeout:g} s. Raise --timeout, or run fewer iterations"
    if missing := _MISSING_LIBRARY.search(run.last_output(STDERR)):
        return f". It needs {missing[1] or missing[2]}; add that file with --push"
    if manifest.ending.status == 127 and manifest.device.libc == "bionic":
        return ". If the program is there, it may not be built for Android; use the NDK"
    return ""
