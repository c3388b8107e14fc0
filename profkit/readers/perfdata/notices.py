"""What a reader of the report should know about how a perf.data was recorded."""

import re
from datetime import UTC, datetime

from profkit.profile.profile import Notice, Profile
from profkit.readers.perfdata.attrs import Field
from profkit.readers.perfdata.features import Features
from profkit.readers.perfdata.records import Record
from profkit.readers.perfdata.sideband import Sideband
from profkit.tools.secrets import Secrets


def describe(features: Features) -> dict[str, str]:
    meta = features.meta
    maker_and_model = meta.get("product_props", "").split(":")[:2]
    android = meta.get("android_version")
    seconds = meta.get("timestamp", "")
    facts = {
        "App": meta.get("app_package_name", ""),
        "Device": " ".join(maker_and_model).strip() or features.hostname,
        "System": ", ".join(filter(None, [android and f"Android {android}", features.arch])),
        "Recorded": "",
        "Profiler": " ".join(Secrets().command(features.command)),
    }
    if re.fullmatch(r"\d{1,10}", seconds):
        facts["Recorded"] = f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d %H:%M} UTC"
    return {name: value for name, value in facts.items() if value}


def warn_of_gaps(profile: Profile, sideband: Sideband, samples: int, not_unwound: int) -> None:
    header, counts = sideband.header, sideband.counts
    if not header.whole:
        profile.warn(
            "damaged-file",
            f"The perf.data is cut short or its recorder was killed. Its {samples:,} whole samples "
            "are shown, but symbols and build ids, which are written last, may be missing.",
        )
    if not samples:
        profile.warn("no-samples", _why_empty(sideband))
        return

    # Each source counts the same losses again, so they are not added up.
    stats = dict(re.findall(r"(\w+)=(\d{1,18})", sideband.features.meta.get("record_stat", "")))
    lost_in_stats = sum(int(count) for name, count in stats.items() if "_lost_" in name)
    if lost := max(counts[Record.LOST], counts[Record.LOST_SAMPLES], lost_in_stats):
        profile.warn(
            "lost-samples",
            f"{lost:,} samples ({lost / (lost + samples):.1%}) were lost because the profiler "
            "could not keep up. Lower --frequency, or use --call-graph fp.",
        )
    if cut := sum(int(count) for name, count in stats.items() if "stack_samples" in name):
        profile.warn(*cut_stacks(cut))
    if throttled := counts[Record.THROTTLE]:
        profile.warn(
            "throttled-sampling",
            f"The kernel paused sampling {throttled:,} times because samples came too fast, so "
            "some time is missing. Lower --frequency.",
        )
    if not_unwound:
        profile.warn(
            "stacks-not-unwound",
            f"{not_unwound:,} of {samples:,} samples hold raw stack bytes that were never unwound, "
            "so their callers are missing. Record with `profkit record`, with `simpleperf record "
            "-g` without --no-unwind, or with frame pointers and `--call-graph fp`.",
        )
    elif not any(attr.fields & (Field.CALLCHAIN | Field.STACK_USER) for attr in header.attrs):
        profile.warn(
            "no-call-graph",
            "The samples were recorded without stacks, so the flame graph is flat. Record with "
            "`profkit record`, or add -g to the simpleperf or perf command.",
        )


def cut_stacks(count: int) -> Notice:
    return Notice(
        "cut-stacks",
        f"simpleperf cut the stacks of {count:,} samples to keep up, so their outer callers are "
        "missing. Lower --frequency, or use --call-graph fp.",
    )


def _why_empty(sideband: Sideband) -> str:
    if sideband.counts[Record.AUXTRACE]:
        return (
            "The perf.data holds an instruction trace (such as ETM) and no samples. Record samples "
            "with `profkit record`, or with `simpleperf record -e cpu-clock:u -g`."
        )
    return (
        "The perf.data holds no samples: the program ran too briefly, or the event never fired. "
        "Run more iterations, raise the frequency, or record with `-e cpu-clock:u`."
    )
