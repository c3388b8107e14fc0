"""Google Benchmark, a harness that may time any runtime."""

from profkit.runtimes.invocation import Instrumentation, Invocation

RESULT_FLAGS = {"benchmark_out": "{}"}


def instrument(invocation: Invocation) -> Instrumentation | None:
    recognised = (
        any(word.startswith("--benchmark_") for word in invocation.command)
        or invocation.runs("iree-benchmark-")
        or any(map(invocation.mentions, ("benchmark_out_format", "libbenchmark.so")))
    )
    if not recognised or any(
        invocation.flag(f"benchmark_{name}") for name in ("out", "out_format")
    ):
        return None
    return Instrumentation(
        "Google Benchmark: saving its results as JSON (--benchmark_out).",
        [f"--benchmark_out={invocation.results}/benchmarks.json", "--benchmark_out_format=json"],
    )
