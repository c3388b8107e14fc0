"""Secrets to plant in a recording, and a search for them that shares no code with profkit."""

import base64
import gzip
import re
import struct
import tarfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import zstandard
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from tests.support.needs import REPOSITORY

INHERITED = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
GIVEN, PASSWORD, SIGNATURE = "open-sesame-42", "hunter2pass", "5ig9a7ure0f7heUr1"
APP, MARKER = "bankingapp", "transferToAlice"
PLANTED = (INHERITED, GIVEN, PASSWORD, SIGNATURE, APP, MARKER)
URL = f"https://ci:{PASSWORD}@models.example/mv2.bin?X-Signature={SIGNATURE}"

OPTIONS = ["--env", f"HF_TOKEN={GIVEN}", "--env", "OMP_NUM_THREADS=4", "--label", f"from={URL}"]
# It says all that it knows, and then has the subject work.
SCRIPT = 'echo "$HF_TOKEN $AWS_SECRET_ACCESS_KEY $2" | tee "$PROFKIT_RESULTS/log" >&2; "$0" $1'


def released_runs(folder):
    """`local` and `phone` as 0.1.0 recorded `arguments`, and a comparison. Pages lack scripts."""
    with tarfile.open(REPOSITORY / "tests/compatibility/format-1-secrets.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "old"


def arguments(subject, work):
    return [*OPTIONS, "--", "sh", "-c", SCRIPT, subject, work, URL]


@contextmanager
def other_app(phone):
    """A process with a telling name, which marks a span, a counter and an async span."""
    folder = "/data/local/tmp"
    marks = "".join(
        f'echo "{mark}" >/sys/kernel/tracing/trace_marker; '.replace("NAME", MARKER)
        for mark in ("B|$$|NAME", "C|$$|NAME|1", "S|$$|NAME|1", "F|$$|NAME|1", "E|$$")
    )
    loop = f"while [ -e {folder}/{APP} ]; do {marks} sleep 0.3; done"
    phone.shell(
        f"printf '#!/bin/sh\\n%s\\n' '{loop}' >{folder}/{APP}; chmod 755 {folder}/{APP}; "
        f"setsid nohup {folder}/{APP} </dev/null >/dev/null 2>&1 & sleep 0.5"
    )
    try:
        yield
    finally:
        phone.shell(f"rm {folder}/{APP}")


def leaks(*places):
    """The name of each file below `places` with each planted text that it holds."""
    files = (x for place in map(Path, places) for x in [place, *place.rglob("*")] if x.is_file())
    return {
        (file.name, text)
        for file in files
        for data in _layers(file.read_bytes())
        for text in PLANTED
        if text.encode() in data
    }


def _layers(data):
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield from _layers(gzip.decompress(data))
    elif data.startswith(b"PERFILE2"):
        yield _zstd_records(data)
    elif data.startswith(b"<!doctype html>"):
        yield zlib.decompress(base64.b64decode(re.search(rb'id="data">([^<]*)', data)[1]))
    elif data.startswith(b"\n") and b"\0" in data:
        for packet in protos.Trace.FromString(data).packet:
            if packet.compressed_packets:
                yield zlib.decompress(packet.compressed_packets)


def _zstd_records(data):
    at, size = struct.unpack_from("<QQ", data, 40)
    end, packed = at + size, []
    while at + 8 <= min(end, len(data)):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == 81:
            packed.append(data[at + 8 : at + size])
        elif kind == 83:
            packed.append(data[at + 16 :][: struct.unpack_from("<Q", data, at + 8)[0]])
        at += size or 8
    zstd = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    return zstd.decompress(b"".join(packed))
