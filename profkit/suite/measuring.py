"""Recording one case on one device."""

import math
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from profkit.accuracy.saved import load_check
from profkit.capture.device import last_line
from profkit.capture.options import LOCAL
from profkit.comparison.series import launch_metrics
from profkit.errors import BenchmarkError, DeviceError, InputError
from profkit.loading import LoadOptions
from profkit.microbench.checking import record_checked
from profkit.model.profile import Metric
from profkit.progress import Progress
from profkit.runs.folder import STDERR
from profkit.suite.building import Built
from profkit.suite.contents import readable_hashes
from profkit.suite.phones import Phone
from profkit.suite.result import Figure, Outcome, Status
from profkit.workflow import raise_for_ending


def measure(
    planned: Outcome,
    built: Built,
    phone: Phone,
    run_folder: Path,
    view: LoadOptions,
    progress: Progress,
) -> Outcome:
    """A failure of the case or of the phone is returned, not raised."""
    outcome = planned.model_copy(
        update={"device": phone.info, "status": Status.FAILED, "message": ""}
    )
    started, last_words = time.monotonic(), ""
    shutil.rmtree(run_folder, ignore_errors=True)
    try:
        options = replace(built.options, device=phone.info.serial)
        subjects = [(built.command, run_folder)]
        ((run, loaded),) = record_checked(subjects, built.check, options, view, progress)
        last_words = last_line(run.last_output(STDERR))
        outcome.warnings = sorted({notice.code for notice in loaded.analysis.profile.warnings})
        raise_for_ending(run)
        metrics = launch_metrics(loaded.analysis)
        # Google Benchmark exits with 0 even when a benchmark fails.
        outcome.message = next((f"{m.case}: {m.error}" for m in metrics if m.error), "")
        if not outcome.message:
            outcome.status, outcome.figures = Status.MEASURED, _figures(metrics)
            outcome.accuracy = load_check(run)
            if phone.info.serial == LOCAL:  # Only samples show what a script or dlopen loads.
                binaries = loaded.analysis.profile.binaries()
                outcome.sampled = readable_hashes(binary.path for binary in binaries)
    except BenchmarkError as error:
        outcome.message = f"{_without_path(error)}\n{last_words}".strip()
    except DeviceError as error:
        outcome.status, outcome.message = Status.DEVICE_ERROR, _without_path(error)
    except (InputError, OSError) as error:
        outcome.message = str(error)
    outcome.seconds = round(time.monotonic() - started, 1)
    return outcome


def _without_path(error: Exception) -> str:
    """The folder will move, and the page links to it anyway."""
    return re.sub(r" What was captured is in .*", "", str(error))


def _figures(metrics: Sequence[Metric]) -> list[Figure]:
    launches: dict[tuple[str, str, str], list[list[float]]] = {}
    for metric in metrics:
        if finite := list(filter(math.isfinite, metric.values)):
            launches.setdefault((metric.case, metric.name, metric.unit), []).append(finite)
    return [
        Figure(case=case, name=name, unit=unit, values=[*map(median, own)] if own[1:] else own[0])
        for (case, name, unit), own in launches.items()
    ]
