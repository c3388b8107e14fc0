"""The result files of LiteRT's benchmark tools that are not copies of their console output."""

import re
from contextlib import suppress
from typing import Any, BinaryIO

from profkit.profile.metric_names import CASE, FIRST_INFERENCE, LATENCY, LOAD_TIME, WARMUP
from profkit.profile.profile import Metric, Profile
from profkit.readers.format import Format
from profkit.readers.logs.fields import number
from profkit.readers.perfetto.framing import varint, whole_fields
from profkit.readers.text import json_head, read_json
from profkit.runtimes.litert.console import AVERAGES
from profkit.runtimes.litert.nodes import Graph, Node, totals

# What is used of profiling_info.proto.
_MESSAGES = {
    "Benchmark": {3: "Model runs"},
    "Model": {1: "repeated Subgraph subgraphs", 2: "repeated Delegate delegates"},
    "Subgraph": {3: "repeated Node nodes"},
    "Delegate": {2: "repeated Node nodes"},
    "Node": {1: "bytes type", 2: "Stat microseconds", 4: "int64 calls_per_run", 5: "bytes name"},
    "Stat": {8: "int64 sum", 9: "int64 count"},
}
# A proto has no magic number. This is a profile, opening with a subgraph's name and index.
_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_PROTO = re.compile(
    rb"(\n.[ -~]{0,127})?[\x12\x1a]%b\n%b\n.[ -~]{0,127}\x10" % (_LENGTH, _LENGTH), re.DOTALL
)

_JSON_FIGURES = {
    LATENCY: "avg_ms",
    LOAD_TIME: "init_ms",
    FIRST_INFERENCE: "warmup_first_ms",
    WARMUP: "warmup_avg_ms",
}


def _read_proto(file: BinaryIO) -> Profile:
    from google.protobuf.message import DecodeError

    from profkit.tools.protobuf import message_class

    profile, benchmark = Profile(), message_class(_MESSAGES)()
    try:
        whole = _merge_whole_nodes(benchmark, file.read())
    except DecodeError as error:
        raise ValueError("it is garbled") from error
    graphs = [_graph(subgraph, False) for subgraph in benchmark.runs.subgraphs]
    graphs += [_graph(delegate, True) for delegate in benchmark.runs.delegates]
    profile.operator_totals = totals(graphs)
    if not whole:
        if not profile.operator_totals:
            raise ValueError("it is cut short before its first operator")
        profile.warn_of_damage("LiteRT's profile is cut short; its whole nodes are shown.")
    return profile


def _merge_whole_nodes(message: Any, data: bytes) -> bool:
    """Protobuf rejects all of a message that is cut, so a cut one is opened a level at a time."""
    end = whole_fields(data)
    message.MergeFromString(data[:end])
    with suppress(IndexError):  # Nothing is cut, or the cut is in a field's tag or length.
        tag, at = varint(data, end)
        field = message.DESCRIPTOR.fields_by_number.get(tag >> 3)
        if field and field.name != "nodes":
            inner = getattr(message, field.name)
            inner = inner if field.name == "runs" else inner.add()
            _merge_whole_nodes(inner, data[varint(data, at)[1] :])
    return end == len(data)


def _graph(message: Any, inside_delegate: bool) -> Graph:
    nodes = [
        Node(
            node.type.decode("utf-8", "replace"),
            node.name.decode("utf-8", "replace"),
            node.microseconds.count,
            node.microseconds.sum * 1000,
        )
        for node in message.nodes
    ]
    runs = (node.microseconds.count // max(node.calls_per_run, 1) for node in message.nodes)
    return Graph(nodes, max(runs, default=0), inside_delegate)


def _is_json(head: bytes) -> bool:
    return b'"warmup_first_ms"' in head and json_head(head).startswith("{")


def _read_json(file: BinaryIO) -> Profile:
    document, _ = read_json(file)  # Nothing after `latency` is used, so a cut there loses nothing.
    if not isinstance(figures := document.get("latency"), dict):
        raise ValueError("it has no whole `latency` object")
    return Profile(
        metrics=[
            Metric(CASE, name, "ns", (number(figures.get(key)) * 1e6,), averaged=name in AVERAGES)
            for name, key in _JSON_FIGURES.items()
        ]
    )


FORMATS = (
    Format("LiteRT operator profile", lambda head: bool(_PROTO.match(head)), _read_proto),
    Format("litert-benchmark result", _is_json, _read_json),
)
