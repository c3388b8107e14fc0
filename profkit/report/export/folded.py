"""Folded stacks of the main event: a line such as `main;run;gemm 120` for each."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.analysis.spans import enclosing, self_times
from profkit.errors import InputError
from profkit.profile.columns import NONE, Ids, Interner, Ints, groups, ids, sum_by
from profkit.profile.profile import Profile
from profkit.profile.stacks import StackTable, intern_forest
from profkit.profile.timeline import Spans

_MAX_NESTING = 1000  # The output grows with its square.
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")


def write(
    analysis: Analysis, file: BinaryIO, *, by_thread: bool = False, by_operator: bool = False
) -> None:
    """Without samples, writes nested spans with their self time in nanoseconds."""
    profile = analysis.profile
    operator = None
    if profile.events and len(event := profile.events[0]):
        tree = analysis.tree
        names = [tree.functions[call.function].name for call in tree.calls]
        stacks, stack = tree.nodes, tree.node_of_stack[event.stack]
        thread, weight, operator = event.thread, event.weight, event.operator
    elif len(spans := profile.spans.take(profile.spans.thread != NONE)):
        names = [label.name for label in profile.labels]
        parent = enclosing(spans)
        stacks, stack = _nest(spans, parent)
        thread, weight = spans.thread, self_times(spans, parent)
    else:
        raise InputError(
            "there are no samples, and no spans on a thread, to write as folded stacks. "
            "Loosen the filters, or use `profkit report` to see what the input holds."
        )

    # One function may be inlined here and called there, or be in two binaries: one line holds all.
    distinct = Interner[str]()
    stacks, merged = stacks.rewrite([(distinct[_safe(name)],) for name in names])
    frames = [name.encode("utf-8", "replace") for name in distinct]
    prefixes = Interner[str]({"": 0})
    prefix = np.zeros(len(stack), np.int32)
    if by_thread:
        prefix = _extended(prefixes, prefix, thread, _thread_names(profile))
    if by_operator and operator is not None:
        names = ["[no operator]", *(label.name for label in profile.labels)]
        prefix = _extended(prefixes, prefix, operator + 1, names)
    texts = list(prefixes)
    for number, rows in groups(prefix).items():
        start = texts[number].encode("utf-8", "replace")
        file.writelines(_lines(stacks, frames, start, merged[stack[rows]], weight[rows]))


def _lines(
    stacks: StackTable, frames: list[bytes], prefix: bytes, stack: Ids, weight: Ints
) -> Iterator[bytes]:
    stack, position = np.unique(stack, return_inverse=True)
    weight = sum_by(position, weight, len(stack))
    for path, total in zip(stacks.lists(stack), weight.tolist(), strict=True):
        yield b"%s%s %d\n" % (prefix, b";".join([frames[frame] for frame in path]), total)


def _extended(prefixes: Interner[str], prefix: Ids, choice: Ids, names: list[str]) -> Ids:
    """Each row's prefix, with the name that the row chooses as one more frame."""
    texts = list(prefixes)
    pairs, position = np.unique(prefix.astype(np.int64) << 32 | choice, return_inverse=True)
    longer = (f"{texts[pair >> 32]}{_safe(names[pair & 0xFFFFFFFF])};" for pair in pairs.tolist())
    return ids(prefixes[text] for text in longer)[position]


def _thread_names(profile: Profile) -> list[str]:
    return [f"{thread.name or 'thread'} ({thread.tid})" for thread in profile.threads]


def _safe(name: str) -> str:
    """The format has no escapes."""
    return _CONTROL.sub(" ", name).replace(";", ":").strip() or "[unnamed]"


def _nest(spans: Spans, parent: Ids) -> tuple[StackTable, Ids]:
    """A table of stacks of labels, and each span's stack."""
    depth, parents = [0] * (len(spans) + 1), parent.tolist()  # The extra one is NONE's: the root.
    for row in spans.outer_first().tolist():
        depth[row] = depth[parents[row]] + 1
    if max(depth) > _MAX_NESTING:
        raise InputError(f"spans nest deeper than the limit of {_MAX_NESTING} levels.")
    stacks, stack = intern_forest(np.append(parent, NONE), np.append(spans.label, NONE), ids(depth))
    return stacks, stack[:-1]
