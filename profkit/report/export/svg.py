"""A flame graph as a picture with no scripts, for places that show images and nothing more."""

import re
import zlib
from collections.abc import Iterator
from html import escape
from typing import BinaryIO, NamedTuple

import numpy as np

from profkit.analysis.analyzed import Analysis
from profkit.analysis.calltree import CallTree
from profkit.analysis.names import short_name
from profkit.errors import InputError
from profkit.profile.columns import Interner, Ints
from profkit.profile.stacks import ROOT

_WIDTH, _ROW, _MARGIN, _HEADING = 1200, 18, 10, 34
_MIN_WIDTH = 0.5
_CHARACTER_WIDTH = 6.7  # Of a monospaced font at 11 px; a picture cannot measure its text.
_COLORS = ("#f6bd8b", "#a5c6f0", "#a9d8b0", "#cdbbee", "#efdb8a", "#96d7d6", "#f2b0ac", "#cdd99a")
_ROOT_COLOR = "#dfe1e4"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Box(NamedTuple):
    node: int
    depth: int
    x: float
    width: float


def write(analysis: Analysis, file: BinaryIO) -> None:
    """Draws all samples of the main event, root on top. Hovering tells a frame's weight."""
    events, tree = analysis.profile.events, analysis.tree
    if not events or not events[0].weight.any():
        raise InputError("a flame graph needs samples, and this input has none.")
    event = events[0]
    total = tree.nodes.subtree_sums(tree.self_weights(event.stack, event.weight))
    boxes = list(_lay_out(tree, total))
    width = _WIDTH + 2 * _MARGIN
    height = _HEADING + (max(box.depth for box in boxes) + 1) * _ROW + _MARGIN
    subject = next(iter(analysis.profile.about.values()), "Flame graph")
    title = f"{_clipped(subject, 100)} · {event.counts().sum():,} samples of {event.name}"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="11" fill="#1c2024">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{_MARGIN}" y="22" font-size="13" font-weight="bold">{_text(title)}</text>',
        f'<g transform="translate({_MARGIN} {_HEADING})">',
        *_shapes(tree, boxes, total, event.unit),
        "</g></svg>\n",
    ]
    file.write("\n".join(lines).encode())


def _lay_out(tree: CallTree, total: Ints) -> Iterator[_Box]:
    """Depth first, the heaviest child on the left."""
    widths = total * (_WIDTH / total[ROOT])
    children: dict[int, list[int]] = {}
    visible = np.flatnonzero(widths >= _MIN_WIDTH)[1:]
    for node in visible[np.argsort(-total[visible], kind="stable")].tolist():
        children.setdefault(int(tree.nodes.parent[node]), []).append(node)
    todo = [_Box(ROOT, 0, 0, _WIDTH)]
    while todo:
        yield (box := todo.pop())
        x, row = box.x, []
        for node in children.get(box.node, ()):
            row.append(_Box(node, box.depth + 1, x, widths[node]))
            x += widths[node]
        todo += reversed(row)


def _shapes(tree: CallTree, boxes: list[_Box], total: Ints, unit: str) -> Iterator[str]:
    libraries = Interner[str]()
    for node, depth, x, width in boxes:
        name, color, opacity, slant = "all", _ROOT_COLOR, 1.0, ""
        if node != ROOT:
            call = tree.calls[tree.nodes.frame[node]]
            name, binary = tree.functions[call.function]
            color = _COLORS[libraries[binary] % len(_COLORS)]
            opacity = 0.55 if call.inlined else 1 - zlib.crc32(_text(name).encode()) % 4 * 0.05
            slant = ' font-style="italic"' if call.inlined else ""
        hint = f"{name} ({total[node]:,} {unit}, {total[node] / total[ROOT]:.1%})"
        y = depth * _ROW
        label = _clipped(short_name(name), int((width - 7) / _CHARACTER_WIDTH))
        text = f'<text x="{x + 3:.1f}" y="{y + 12.5}"{slant}>{_text(label)}</text>' if label else ""
        yield (
            f'<g><title>{_text(hint)}</title><rect x="{x:.2f}" y="{y}" '
            f'width="{max(width - 1, width * 0.8):.2f}" height="{_ROW - 1}" '
            f'fill="{color}" opacity="{opacity:g}"/>{text}</g>'
        )


def _clipped(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length - 1]}…" if length > 2 else ""


def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text), quote=False)
