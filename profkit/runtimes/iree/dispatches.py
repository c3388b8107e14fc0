"""What a dispatch's name says: `main_dispatch_0_matmul_128x512x256_f32`."""

import re

from profkit.profile.timeline import Role, SpanLabel
from profkit.readers.logs.fields import flops_of

_DISPATCH = re.compile(r"[\w$.]*?_dispatch_\d+(?:_([\w$.]+))?", re.ASCII)
# The root operation, then the extent of each of its loops (`D` if dynamic), then data types.
_SUMMARY = re.compile(r"(\w+?)_([\dD]+(?:x[\dD]+)*)(?:[x_]((?:b?f|[su]?i)\d\w*?))?(?:_[a-z]\w*)?")
_CONTRACTION = re.compile(r"(batch_)?(matmul|matvec|vecmat|mmt4d)|(depthwise_)?conv")


def is_dispatch(function: str) -> bool:
    return "_dispatch_" in function and bool(_DISPATCH.fullmatch(function))


def label(name: str) -> SpanLabel:
    found = _DISPATCH.fullmatch(name[:256])
    summary = (found and found[1]) or ""
    if not (parts := _SUMMARY.fullmatch(summary)):
        return SpanLabel(name, Role.OPERATOR, summary)
    kind, extents, types = parts.groups()
    counted = _CONTRACTION.match(kind) and "D" not in extents
    flops = flops_of(*map(int, extents.split("x"))) if counted else 0
    return SpanLabel(name, Role.OPERATOR, kind, f"{extents} {types or ''}".strip(), flops=flops)
