import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.errors import InputError
from profkit.readers import text


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "12-25 12:15:34.123  1234  1240 I tflite  : ",
        "2026-12-25 12:15:34.123456 +0100 shell  1234  1240 I tflite  : ",
        "I/tflite  ( 1234): ",
        "12-25 12:15:34.123 I/tflite  ( 1234): ",
        "2026-12-25 12:15:34.123  1234-1240  tflite   com.example.app   I  ",
        "2026-12-25T12:15:34.1234567Z ",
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


def test_limits_are_refused(monkeypatch):
    with pytest.raises(InputError, match="nested deeper"):
        text.parse_json("[" * 100_000)
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 4)
    with pytest.raises(InputError, match="larger than the limit"):
        text.read_text(io.BytesIO(b"12345"))
