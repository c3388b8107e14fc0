"""A URL or an argument that is shown or stored has no login, signature or token."""

import pytest

from profkit.runs.remote.address import without_secrets
from profkit.suite.privacy import Redactor
from profkit.tools.secrets import Secrets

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


@pytest.mark.parametrize(
    "words",
    [
        ["-H", "Authorization: Bearer plumTree7"],
        ["-u", "me:plumTree7"],
        ["--config", '{"runs":3,"password":"plumTree7"}'],
        ["db.password=plumTree7"],
    ],
)
def test_a_named_credential_inside_an_argument_is_withheld_once(words):
    stored = Secrets().command(["./bench", *words])

    assert "plumTree7" not in str(stored) and "withheld:" in stored[-1]
    assert Secrets().command(stored) == stored


def test_settings_that_only_resemble_credentials_stay():
    words = ["./bench", "llm.max_token=128", "--mode=pretoken:fast", "-u", "script.py"]

    assert Secrets().command(words) == words
