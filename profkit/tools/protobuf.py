"""Message classes for the protobuf formats that no package ships, without a build step."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def message_class(messages: Mapping[str, Mapping[int, str]]) -> Any:
    """The first of some proto3 messages. Fields look like `{2: "repeated int64 value"}`."""
    schema = descriptor_pb2.FileDescriptorProto(name="schema.proto", syntax="proto3")
    for message, fields in messages.items():
        described = schema.message_type.add(name=message)
        for number, declaration in fields.items():
            *repeated, kind, name = declaration.split()
            is_message = kind in messages
            described.field.add(
                name=name,
                number=number,
                label=_Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL,
                type=getattr(_Field, "TYPE_MESSAGE" if is_message else f"TYPE_{kind.upper()}"),
                type_name=kind if is_message else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(next(iter(messages))))
