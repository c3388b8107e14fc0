"""Recording one case on one device."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

from profkit.accuracy.saved import load_check
from profkit.analysis.series import Series
from profkit.capture.device import last_line
from profkit.capture.options import LOCAL
from profkit.errors import BenchmarkError, DeviceError, InputError
from profkit.measure.endings import raise_for_ending
from profkit.measure.recording import record_runs
from profkit.runs.folder import STDERR
from profkit.runs.options import LoadOptions
from profkit.suite.building import Built
from profkit.suite.contents import readable_hashes
from profkit.suite.phones import Phone
from profkit.suite.result import CaseResult, Figure, Status
from profkit.tools.progress import Progress


def measure_case(
    planned: CaseResult,
    built: Built,
    phone: Phone,
    run_folder: Path,
    view: LoadOptions,
    progress: Progress,
) -> CaseResult:
    """A failure of the case or of the phone is returned, not raised."""
    outcome = planned.model_copy(
        update={"device": phone.info, "status": Status.FAILED, "message": ""}
    )
    started, last_words = time.monotonic(), ""
    shutil.rmtree(run_folder, ignore_errors=True)
    try:
        options = replace(built.options, device=phone.info.serial)
        subjects = [(built.command, run_folder)]
        ((run, loaded),) = record_runs(subjects, options, view, progress, built.check)
        last_words = last_line(run.last_output(STDERR))
        outcome.warnings = sorted({notice.code for notice in loaded.analysis.profile.warnings})
        raise_for_ending(run)
        metrics = loaded.analysis.launch_metrics
        # Google Benchmark exits with 0 even when a benchmark fails.
        outcome.message = next((f"{m.case}: {m.error}" for m in metrics if m.error), "")
        if not outcome.message:
            outcome.status = Status.MEASURED
            outcome.figures = list(map(_figure, loaded.analysis.series))
            outcome.accuracy = load_check(run)
            if phone.info.serial == LOCAL:  # Only samples show what a script or dlopen loads.
                binaries = loaded.analysis.profile.binaries()
                outcome.sampled = readable_hashes(binary.path for binary in binaries)
    except BenchmarkError as error:
        outcome.message = f"{error.reason}\n{last_words}".strip()
    except DeviceError as error:
        outcome.status, outcome.message = Status.DEVICE_ERROR, error.reason
    except (InputError, OSError) as error:
        outcome.message = str(error)
    outcome.seconds = round(time.monotonic() - started, 1)
    return outcome


def _figure(series: Series) -> Figure:
    values = series.observations().tolist()
    return Figure(case=series.case, name=series.name, unit=series.unit, values=values)
