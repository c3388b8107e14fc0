"""How the nodes of an ExecuTorch method are named. profkit's own runner names them alike."""

import re

from profkit.profile.timeline import Role, SpanLabel

UNNAMED_KERNEL = "OPERATOR_CALL"
UNNAMED_DELEGATE = "DELEGATE_CALL"
XNNPACK = "XnnpackBackend"

_INSTRUCTION = re.compile(r" [#@](\d{1,9})$")


def kernel(kind: str, instruction: int) -> SpanLabel:
    # Neither an ETDump nor a .pte says whether the portable or the optimized library was linked.
    return SpanLabel(f"{kind} #{instruction}", Role.OPERATOR, kind, backend="kernels")


def delegate(backend_id: str, instruction: int) -> SpanLabel:
    name = f"{backend_id} #{instruction}"
    return SpanLabel(name, Role.DELEGATE, backend_id, backend=backend_name(backend_id))


def delegated(event: str, instruction: int, backend_id: str) -> SpanLabel:
    """XNNPACK numbers the operators of each type, afresh in every delegate call."""
    kind = re.sub(r" #\d+$", "", event)
    name = f"{event} @{instruction}"
    return SpanLabel(name, Role.OPERATOR, kind, backend=backend_name(backend_id))


def backend_name(backend_id: str) -> str:
    known = {XNNPACK: "XNNPACK", UNNAMED_DELEGATE: "delegate"}
    return known.get(backend_id, backend_id)


def instruction_of(label: SpanLabel) -> int | None:
    found = _INSTRUCTION.search(label.name) if label.is_operator else None
    return int(found[1]) if found else None


def is_delegated(label: SpanLabel) -> bool:
    return label.name.rpartition(" ")[2].startswith("@")
