"""Google Benchmark's JSON and console output."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from profkit.profile.metric_names import LATENCY
from profkit.profile.profile import Metric, Profile
from profkit.readers.logs.fields import NANOSECONDS, NUMBER, listed, number, objects
from profkit.readers.logs.log import log_format
from profkit.readers.text import parse_json, text_of

# The context comes first, unless a tool such as `jq -S` has sorted the keys.
_JSON = re.compile(
    r'\{\s*"context"\s*:\s*\{(?=[^{}]{0,2000}"(?:num_cpus|date)")'
    r'|\{\s*"benchmarks"\s*:\s*\[\s*\{(?=[^{}]{0,2000}"(?:cpu_time|run_name)")'
)
_HEADING = re.compile(r"Benchmark\s+Time\s+CPU\s+Iterations")
_TIME = rf"({NUMBER})\s+(ns|us|ms|s)\s+"
_TIMINGS = re.compile(rf"(?<=\s){_TIME}{_TIME}(\d+)(?!\S)")
_FAILURE = re.compile(r"(?<=\s)(?:ERROR OCCURRED|SKIPPED): '(.*)")
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv)")
_COUNTER = re.compile(rf"(?<!\S)(\w+)=({NUMBER})([kMGTmun]?)(?!\S)")
_SI = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "m": 1e-3, "u": 1e-6, "n": 1e-9}

# Every other number in a JSON row is one of the benchmark's own counters.
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index"}
_BOOKKEEPING |= {"threads", "iterations", "real_time", "cpu_time"}


class Row(NamedTuple):
    """One repetition of a case, or a statistic of all of them. Times are per iteration."""

    case: str
    aggregate: str = ""
    iterations: int = 0
    real_ns: float = 0
    cpu_ns: float = 0
    counters: dict[str, float] = {}  # noqa: RUF012 (never changed)
    error: str = ""
    coarse: bool = False  # Whether printing may have moved `real_ns` by more than 1%.


def read_rows(text: str, profile: Profile) -> list[Row]:
    """From JSON or the console's table. Damage is noted in `profile`."""
    if found := _JSON.search(text):
        document, whole = parse_json(text, found.start())
        rows = list(_json_rows(objects(document.get("benchmarks", []))))
    else:
        rows, whole = _console_rows(text)
    if not whole:
        profile.warn_of_damage("The benchmark's results are cut short; the whole rows are shown.")
    return rows


def add_metrics(profile: Profile, rows: Sequence[Row]) -> None:
    cases: dict[str, list[Row]] = {}
    for row in rows:
        cases.setdefault(row.case, []).append(row)
    rounded = []
    for case, own in cases.items():
        runs = [row for row in own if not row.aggregate and not row.error]
        if not runs and (runs := [row for row in own if row.aggregate == "mean"]):
            profile.warn(
                "aggregates-only",
                "Only the mean of each case's repetitions was reported, so its noise is unknown. "
                "Run without --benchmark_report_aggregates_only.",
            )
        error = next((row.error for row in own if row.error), "")
        if runs or error:
            latencies = tuple(row.real_ns for row in runs)
            profile.metrics.append(Metric(case, LATENCY, "ns", latencies, error, averaged=True))
        if runs:
            profile.metrics += _other_metrics(case, runs)
        if any(row.coarse for row in runs):
            rounded.append(case)
    if rounded:
        profile.warn(
            "rounded-times",
            f"The console rounds the time of {listed(rounded)} by more than 1%. Use the file that "
            "--benchmark_out=FILE writes, or give the case a smaller unit.",
        )


def _other_metrics(case: str, runs: Sequence[Row]) -> Iterator[Metric]:
    yield Metric(case, "cpu_time", "ns", tuple(row.cpu_ns for row in runs), averaged=True)
    counters: dict[str, list[float]] = {}
    for name, value in (item for row in runs for item in row.counters.items()):
        counters.setdefault(name, []).append(value)
    for name, values in counters.items():
        counted = name.removesuffix("_per_second")
        unit = "" if counted == name else f"{counted}/s"
        yield Metric(case, f"{name}_counter" if name == LATENCY else name, unit, tuple(values))


def _json_rows(records: list[dict[str, Any]]) -> Iterator[Row]:
    for record in records:
        case, aggregate = _case_of(record)
        if record.get("error_occurred") or record.get("skipped"):
            reason = record.get("error_message") or record.get("skip_message")
            yield Row(case, error=text_of(reason or "no reason given"))
        elif aggregate in ("", "mean") and "real_time" in record:
            unit = text_of(record.get("time_unit", "ns"))
            if unit not in NANOSECONDS:
                raise ValueError(f"{case} has the unknown time unit {unit!r:.20}")
            counters = {
                text_of(name): float(value)
                for name, value in record.items()
                if name not in _BOOKKEEPING and type(value) in (int, float) and math.isfinite(value)
            }
            real, cpu = (
                number(record.get(t)) * NANOSECONDS[unit] for t in ("real_time", "cpu_time")
            )
            yield Row(
                case, aggregate, int(number(record.get("iterations", 0))), real, cpu, counters
            )


def _case_of(record: dict[str, Any]) -> tuple[str, str]:
    if "run_name" in record:
        return text_of(record["run_name"]), text_of(record.get("aggregate_name", ""))
    return _split_name(text_of(record.get("name", "")))


def _split_name(name: str) -> tuple[str, str]:
    found = _AGGREGATE.fullmatch(name)
    return (found[1], found[2]) if found else (name, "")


def _console_rows(text: str) -> tuple[list[Row], bool]:
    heading = _HEADING.search(text)
    lines = text[heading.end() if heading else 0 :].split("\n")
    rows = [row for line in lines if (row := _console_row(line))]
    # The table cannot tell `BM_reduce_mean` from a statistic, but a mean comes with a deviation
    # or, if the table is cut there, after its repetitions.
    runs = Counter(row.case for row in rows if not row.aggregate)
    repeated = {r.case for r in rows if r.aggregate in ("median", "stddev") or runs[r.case] > 1}
    rows = [
        row._replace(case=f"{row.case}_{row.aggregate}", aggregate="")
        if row.aggregate and row.case not in repeated
        else row
        for row in rows
    ]
    cut = lines[-1].lstrip().startswith("BM_") and not _console_row(lines[-1])
    return rows, not cut or "%" in lines[-1]


def _console_row(line: str) -> Row | None:
    if found := _FAILURE.search(line):
        reason = found[1].rstrip().removesuffix("'")
        return Row(line[: found.start()].strip(), error=reason or "no reason given")
    if not (found := _TIMINGS.search(line)):
        return None
    real, real_unit, cpu, cpu_unit, iterations = found.groups()
    # Rates are left out: whether their `G` is a power of 1000 or of 1024 is not printed.
    counters = _COUNTER.findall(line, found.end())
    return Row(
        *_split_name(line[: found.start()].strip()),
        int(iterations),
        float(real) * NANOSECONDS[real_unit],
        float(cpu) * NANOSECONDS[cpu_unit],
        {name: float(value) * _SI[prefix] for name, value, prefix in counters},
        coarse=float(real) < 0.05,  # It has three decimals.
    )


def _parse(text: str) -> Profile:
    profile = Profile()
    add_metrics(profile, read_rows(text, profile))
    return profile


FORMAT = log_format(
    "Google Benchmark output", re.compile(f"{_JSON.pattern}|{_HEADING.pattern}"), _parse
)
