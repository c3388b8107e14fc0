"""What a timeline viewer shows about a span besides its name."""

from profkit.profile.timeline import SpanLabel

DETAILS = ("operator_type", "shapes", "backend", "flops", "bytes")


def span_details(label: SpanLabel) -> dict[str, str | int]:
    kind = (label.type or label.name) if label.is_operator else ""
    values: tuple[str | int, ...] = kind, label.shapes, label.backend, label.flops, label.bytes
    return {key: value for key, value in zip(DETAILS, values, strict=True) if value}
