"""Results that a benchmark prints, among whatever else it prints."""

import re
from collections.abc import Callable

from profkit.profile.profile import Profile
from profkit.readers.format import Format
from profkit.readers.logs import metric_lines
from profkit.readers.text import clean_head, read_text

Parse = Callable[[str], Profile]


def log_format(name: str, marker: re.Pattern[str], parse: Parse) -> Format:
    """`marker` is found in any cleaned text that holds such results."""

    def matches(head: bytes) -> bool:
        return b"\0" not in head[:64] and bool(marker.search(_spaced(clean_head(head))))

    return Format(
        name,
        matches,
        read=lambda file: _read(_spaced(read_text(file)), parse),
        find_in_log=lambda text: _read(text, parse) if marker.search(text) else None,
    )


FORMAT = log_format("metric lines", metric_lines.MARKER, lambda text: Profile())
"""A log with no results but the metric lines that any log may hold."""


def _read(text: str, parse: Parse) -> Profile:
    profile = parse(text)
    if _may_be_cut(text, profile, parse):
        profile.warn(
            "unended-line",
            "The last line has no line end, so its numbers may be cut short. If they are whole, "
            "add one.",
        )
    metric_lines.add_to(profile, text)
    profile.check()
    return profile


def _may_be_cut(text: str, read: Profile, parse: Parse) -> bool:
    """Whether results come from a last line that might have gone on. JSON shows its own end."""
    above, _, last = text.rpartition("\n")
    if not last.strip() or text.rstrip().endswith("}") or read.partial:
        return False
    without = parse(above + "\n")
    return (without.metrics, without.operator_totals) != (read.metrics, read.operator_totals)


def _spaced(text: str) -> str:
    return text.replace("\N{NO-BREAK SPACE}", " ")  # From a web page, such as a CI log.
