import ctypes
import io
import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.errors import InputError
from profkit.readers import text

LIBLOG = next(Path("/usr/lib").glob("*/android/liblog.so.0"), None)
MESSAGES = ["Init: 5", "", "\tConv (1): é (x)", "two\n lines", "I/O: 12", "E(1) 2", "a;b 3"]


class LogEntry(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_long) for name in ("seconds", "nanoseconds")),
        *((name, ctypes.c_int) for name in ("priority", "uid", "pid", "tid")),
        ("tag", ctypes.c_char_p),
        *((name, ctypes.c_size_t) for name in ("tag_size", "message_size")),
        ("message", ctypes.c_char_p),
    )


def logcat(options, tag, uid, pid):
    """MESSAGES as `logcat -v OPTIONS` prints them, by the library that it prints them with."""
    liblog = ctypes.CDLL(LIBLOG or pytest.skip("Debian's android-liblog is not installed"))
    liblog.android_log_format_new.restype = ctypes.c_void_p
    style, printed = ctypes.c_void_p(liblog.android_log_format_new()), b""
    for option in options:
        known = liblog.android_log_formatFromString(option.encode())
        assert known, option
        liblog.android_log_setPrintFormat(style, known)
    for message in map(str.encode, MESSAGES):
        entry = LogEntry(
            1798200000, 4000, 4, uid, pid, pid + 1, tag, len(tag), len(message), message
        )
        line = ctypes.create_string_buffer(1024)
        liblog.android_log_formatLogLine(
            style, line, ctypes.c_size_t(1024), ctypes.byref(entry), None
        )
        printed += line.value
    return printed


@pytest.mark.parametrize(
    "form", ["brief", "long", "process", "raw", "tag", "thread", "threadtime", "time"]
)
def test_every_format_of_logcat_reads_as_the_messages(form):
    modifiers = ["", "color", "epoch", "monotonic usec", "year zone nsec", "uid", "uid epoch color"]
    writers = [(b"tflite", 2000, 812), (b"binder:12_3 (a long tag)", 1010234, 32000), (b"", -1, 1)]
    for modifier, writer in itertools.product(modifiers, writers):
        printed = b"--------- beginning of main\n" + logcat([form, *modifier.split()], *writer)
        assert text.clean(printed).rstrip("\n") == "\n".join(MESSAGES), printed


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "2026-12-25 12:15:34.123456 +0100 shell  1234  1240 I tflite  : ",
        "I/tflite  (shell: 1234): ",
        "2026-12-25 12:15:34.123  1234-1240  tflite   com.example.app   I  ",
        "2026-12-25T12:15:34.1234567Z ",
        "2026-12-25T12:15:34.1234567Z 12-25 12:15:34.123  1234  1240 I tflite  : ",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n", "\r"])
def test_a_saved_log_reads_as_the_clean_one(prefix, end):
    saved = f"\ufeff{prefix}Init: 5{end}{prefix}\x1b[0;32m\tConv: é\x1b[m{end}"
    assert text.clean(saved.encode()) == "Init: 5\n\tConv: é\n"


def test_json_is_found_between_log_lines():
    data = b'[INFO] go\n[1/3] {\n  [\n{"a": "]\\"\\\\"}]\n[[[ done\n'
    assert text.json_head(data).startswith('[\n{"a"')
    assert text.read_json(io.BytesIO(data)) == ([{"a": ']"\\'}], True)
    assert text.json_head(b"[INFO] nothing\n") == ""


@given(st.data())
def test_cut_json_gives_its_whole_items(data):
    items = [{"name": "é]}\\", "args": {"shape": [n, [n]]}} for n in range(4)]
    source = json.dumps({"context": {"caches": [1]}, "items": items}, ensure_ascii=False)
    cut = source[: data.draw(st.integers(1, len(source) - 1))]
    document = text.parse_json(cut)
    assert not document.whole
    assert document.value.get("items", []) == items[: cut.count("]]}}")]


def test_broken_json_names_the_line():
    with pytest.raises(InputError, match="broken at line 3"):
        text.read_json(io.BytesIO(b'log\n{"a": 1,\noops}'))
