"""The result files of LiteRT's benchmark tools that are not copies of their console output."""

import re
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

from profkit.model.profile import FIRST_INFERENCE, LATENCY, LOAD_TIME, WARMUP, Metric, Profile
from profkit.readers.format import Format
from profkit.readers.perfetto.framing import varint, whole_fields
from profkit.readers.text import json_head, read_json
from profkit.runtimes.figures import CASE, number
from profkit.runtimes.litert.console import AVERAGES
from profkit.runtimes.litert.nodes import Graph, Node, totals

# The fields of profiling_info.proto that are used: name, number, type, and whether repeated.
_MESSAGES = {
    "Benchmark": [("runs", 3, "Model", False)],
    "Model": [("subgraphs", 1, "Subgraph", True), ("delegates", 2, "Delegate", True)],
    "Subgraph": [("nodes", 3, "Node", True)],
    "Delegate": [("nodes", 2, "Node", True)],
    "Node": [
        ("type", 1, "bytes", False),
        ("microseconds", 2, "Stat", False),
        ("calls_per_run", 4, "int64", False),
        ("name", 5, "bytes", False),
    ],
    "Stat": [("sum", 8, "int64", False), ("count", 9, "int64", False)],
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


@cache
def _message_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    scalars = {"bytes": field_type.TYPE_BYTES, "int64": field_type.TYPE_INT64}
    schema = descriptor_pb2.FileDescriptorProto(name="profiling_info.proto")
    for message, fields in _MESSAGES.items():
        described = schema.message_type.add(name=message)
        for name, field_number, kind, repeated in fields:
            described.field.add(
                name=name,
                number=field_number,
                label=field_type.LABEL_REPEATED if repeated else field_type.LABEL_OPTIONAL,
                type=scalars.get(kind, field_type.TYPE_MESSAGE),
                type_name=None if kind in scalars else kind,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Benchmark"))


def _read_proto(file: BinaryIO) -> Profile:
    from google.protobuf.message import DecodeError

    profile, benchmark = Profile(), _message_class()()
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
