"""A URL in a message or a suite's result has no login, signature or token."""

import pytest

from profkit.runs.remote.address import without_secrets
from profkit.suite.privacy import Redactor

PIN = f"#sha256={'0' * 64}"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://AKIA:abc/defSECRET@bucket/m.pte", "s3://bucket/m.pte"),
        ("https://u:hunter2?x@host/m", "https://host/m"),
        ("https://host/m#token=SECRET", "https://host/m"),
        ("https://host:8080/@team/m?sig=SECRET", "https://host:8080/@team/m"),
        (f"https://host/m{PIN}", f"https://host/m{PIN}"),
        ("s3://bucket/run#2", "s3://bucket/run#2"),
    ],
)
def test_only_the_place_is_shown(url, shown):
    assert without_secrets(url) == shown
    assert Redactor([], {}, []).hidden_in(f"cannot get {url} today") == f"cannot get {shown} today"


def test_a_password_with_a_slash_is_hidden_when_a_tool_quotes_it_alone():
    redactor = Redactor(["s3://AKIA:abc/defSECRET@bucket/m.pte"], {}, [])

    assert redactor.hidden_in("bad key abc/defSECRET") == "bad key ***"
