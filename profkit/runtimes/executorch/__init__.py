"""ExecuTorch: ETDump, the .pte, `executor_runner`, and the symbols of its kernels."""

import re
from collections.abc import Sequence

from profkit.model.profile import LATENCY, LOAD_TIME, Metric, Profile
from profkit.runtimes.diagnoses import TRACER_COMPILED_OUT
from profkit.runtimes.executorch import etdump, program
from profkit.runtimes.figures import CASE, NUMBER
from profkit.runtimes.runtime import Console, Instrumentation, Launch, Runtime

_RUNNER = "executor_runner"
# The flag of each runner, by a text that only it holds. LLM runners share executor_runner's help.
_THREAD_FLAGS = {
    "profkit_executorch: ": "threads",
    "Number of CPU threads for inference. Defaults to -1": "cpu_threads",
}
_LOADED = re.compile(rf"Model loaded in ({NUMBER}) ms")
_ITERATION = re.compile(rf"Iteration \d+ of \d+: ({NUMBER}) ms")
_FINISHED = re.compile(rf"Model executed successfully (\d+) time\(s\) in ({NUMBER}) ms")

_KERNEL = re.compile(
    r"(?<![\w<(])(?:torch::executor|executorch)::native::(?:opt_)?(\w+)_out(?:\(|$)"
)
# Kernels whose function lacks the operator's leading underscore.
_PRIVATE_OPERATORS = ("softmax", "log_softmax", "to_copy")


def _parse_log(text: str) -> Profile:
    profile = Profile()
    latencies = [float(ms) * 1e6 for ms in _ITERATION.findall(text)]
    totals = _FINISHED.findall(text)
    latencies = latencies or [float(ms) * 1e6 / int(runs) for runs, ms in totals if int(runs)]
    loads = [float(ms) * 1e6 for ms in _LOADED.findall(text)]
    for name, values in ((LATENCY, latencies), (LOAD_TIME, loads)):
        if values:
            profile.metrics.append(Metric(CASE, name, "ns", tuple(values)))
    if totals and "ETDump" not in text:
        profile.warn(*TRACER_COMPILED_OUT)
    return profile


def _instrument(launch: Launch) -> Instrumentation | None:
    # The flag exists only where the tracer is compiled in, and an unknown flag is fatal.
    traced = launch.mentions("etdump_path")
    if not traced and not launch.runs(_RUNNER):
        return None
    model = [launch.flag("model_path") or "model.pte"]
    if traced and (arguments := launch.unless_given(etdump_path=f"{launch.results}/run.etdump")):
        note = "ExecuTorch: saving its operator events (--etdump_path)."
        return Instrumentation(note, arguments, keep=model)
    return Instrumentation("ExecuTorch: reading the runner's timings.", keep=model)


def _threads(launch: Launch, cores: int) -> list[str]:
    """On Android the pool has a thread for each fast core, whatever the affinity mask."""
    flags = (flag for text, flag in _THREAD_FLAGS.items() if launch.mentions(text))
    return launch.unless_given(**dict.fromkeys(flags, str(cores)))


def _review(launch: Launch, results: Sequence[Profile]) -> None:
    """A runner built for release logs nothing, so its silence is the only sign."""
    traced = launch.flag("etdump_path") or any(profile.labels for profile in results)
    if launch.runs(_RUNNER) and not traced:
        results[-1].warn(*TRACER_COMPILED_OUT)


def _operator_in(function: str) -> str | None:
    if not (found := _KERNEL.search(function)):
        return None
    return f"{'_' if found[1] in _PRIVATE_OPERATORS else ''}{found[1]}.out"


RUNTIME = Runtime(
    "ExecuTorch",
    files=[etdump.FORMAT],
    consoles=[
        Console(
            "executor_runner output",
            re.compile(rf"{_FINISHED.pattern}|executor_runner\.cpp:\d+\] (Iteration|Model loaded)"),
            _parse_log,
        )
    ],
    instrument=_instrument,
    threads=_threads,
    operator_in=_operator_in,
    model=program.MODEL,
    review=_review,
    model_suffixes=(".pte",),
)
