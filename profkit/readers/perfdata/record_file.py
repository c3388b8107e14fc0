"""The `FileFeature` message of simpleperf's record_file.proto. Names need not be UTF-8."""

from typing import Any

from google.protobuf.message import DecodeError

from profkit.tools.protobuf import message_class

_FileFeature = message_class({
    "FileFeature": {
        1: "bytes path", 2: "uint32 type", 3: "uint64 min_vaddr", 4: "repeated Symbol symbol",
        6: "repeated Placement elf_file", 7: "repeated Placement kernel_module",
    },
    "Symbol": {1: "uint64 vaddr", 2: "uint32 len", 3: "bytes name"},
    "Placement": {1: "uint64 offset"},
})  # fmt: skip


def parse_file_feature(data: bytes) -> Any:
    try:
        return _FileFeature.FromString(data)
    except DecodeError as error:
        raise ValueError("a file's symbols cannot be decoded") from error
