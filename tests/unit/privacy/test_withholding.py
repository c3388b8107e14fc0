"""Which parts of a command and its environment are stored."""

import base64
import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.runs.privacy.masks import masked_text, masks_for
from profkit.tools.secrets import Secrets

SHA = "5a" * 16 + "0123456789abcdef" * 2
TOKEN = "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"


def stored(*words):
    return [re.sub(r"withheld:\w{4}", "#", word) for word in Secrets().command(words)]


@pytest.mark.parametrize(
    "value",
    ["4", "", "0.5", "-1", "TRUE", "off", "0-3,6", "64M", "0xf0", "1x3x224", "/opt/a:./lib", "."],
)
def test_a_setting_stays_readable(value):
    assert Secrets().variable("ANY", value) == value


@pytest.mark.parametrize(
    "value", ["x", "fast", "123456789", "4111-1111-1111-1111", "a b", TOKEN, "/" + "aB3dEf" * 7]
)
def test_any_other_value_is_withheld_whatever_its_name(value):
    assert re.fullmatch(r"withheld:[0-9a-f]{4}", Secrets().variable("COLOUR", value))


def test_markers_tell_values_apart_and_never_change_from_release_to_release():
    markers = [Secrets().variable(*pair) for pair in (("M", "fast"), ("M", "slow"), ("N", "fast"))]

    assert markers == ["withheld:e606", "withheld:59ac", "withheld:7943"]


@pytest.mark.parametrize(
    "word",
    [
        *("--num_threads=4", "--mode=fast", "--input=1x3x224x224xf32=0", "--input=f32=@a.npy"),
        *("--benchmark_filter=BM_F32_GEMM_4x8__NEON_LD64/M256/N256", "MobileNetV3LargeQuantized"),
        *("Llama-3.2-1B-Instruct-SpinQuant_INT4_EO8", "Conv2DBackpropInputV2", "threads=4"),
        *("1x128x1024x1024x3xf32", f"/cache/sha256-{SHA}/m.pte", f"build/{SHA}/bench"),
        *(f"{SHA}.pte", f"--sha256={SHA}", f"https://host/m.pte#sha256={SHA}"),
        *(f"s3://team/tree-{SHA}/run", "https://host:8080/a@b", "http://host/a?size=8"),
        *("/tmp/tmp.aBcDeFgHiJ/out", "x" * 99, "https://a:80/x,https://b/y"),
    ],
)
def test_an_ordinary_argument_stays(word):
    assert stored("bench", word) == ["bench", word]


@pytest.mark.parametrize(
    ("word", "kept"),
    [
        ("TOKEN=x", "TOKEN=#"),
        ("pass=two words", "pass=#"),
        ("--env=KEY=x", "--env=KEY=#"),
        (f"--auth={TOKEN}", "--auth=#"),
        (f"Authorization: Bearer {TOKEN}", "Authorization: Bearer #"),
        ("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "#"),
        ("dGhpcyBpcyBhIHNlY3JldCBrZXkhIQ==", "#"),
        ("123e4567-e89b-12d3-a456-426614174000", "#"),
        ("--db=postgres://me:pw@host/db", "--db=postgres://withheld@host/db"),
        ("https://me:p/w?#@host/m", "https://withheld@host/m"),
        ("https://me:p@w@host/m", "https://withheld@host/m"),
        ("s3://b/m?sig=a,b&Expires=1700000000#frag", "s3://b/m?withheld"),
        ("@http://a/m?s=x,http://u:p@b/n", "@http://a/m?withheld,http://withheld@b/n"),
        (f"https://h/m?sig=x#sha256={SHA}", f"https://h/m?withheld#sha256={SHA}"),
        (f"https://hooks.example/T1/{TOKEN}", "https://hooks.example/T1/#"),
    ],
)
def test_a_secret_in_an_argument_is_withheld(word, kept):
    assert stored("env", word) == ["env", kept]


@pytest.mark.parametrize("words", [["--password=hunter2"], ["--hf-token", "hunter2"]])
def test_a_flag_named_after_a_credential_loses_even_a_short_value(words):
    others = ["--tokenizer=bpe", "--max_token=128", "--pass=fuse"]
    kept = Secrets().command([*words, *others])
    assert "hunter2" not in " ".join(kept)
    assert kept[-3:] == others


def test_a_script_keeps_all_but_its_secrets():
    script = "A=x B='y z' N=4 ./bench --k=v; export C=\"q\" i=$n && curl 'http://h/?s=x' -o f"

    assert stored("sh", "-ec", script)[2] == (
        "A=# B=# N=4 ./bench --k=v; export C=# i=$n && curl 'http://h/?withheld' -o f"
    )


def test_a_url_in_a_variable_is_one_case_whatever_its_signature():
    a, b, other = (Secrets().variable("U", f"https://h/{x}") for x in ("m?s=a", "m?s=b", "n?s=a"))

    assert a == b != other


def test_nearly_every_random_key_is_known_by_its_shape():
    pick, secrets = random.Random(1), Secrets()
    kinds = [
        lambda: "hf_" + "".join(pick.choices(string.ascii_letters, k=34)),
        lambda: "ghp_" + "".join(pick.choices(string.ascii_letters + string.digits, k=36)),
        lambda: base64.b64encode(pick.randbytes(30)).decode(),
        lambda: base64.urlsafe_b64encode(pick.randbytes(32)).decode(),
        lambda: pick.randbytes(16).hex(),
    ]
    for kind in kinds:
        keys = [kind() for _ in range(1000)]
        kept = secrets.command(["", *keys])[1:]
        assert sum(key == word for key, word in zip(keys, kept, strict=True)) <= 20


PIECES = ["A=", "b", "://", "@", "?", "#", ":", "/", ",", " ", "'", '"', "\\", "-c", "é", "\udc80"]


@given(st.lists(st.lists(st.sampled_from([*PIECES, TOKEN])).map("".join), max_size=3))
def test_withholding_twice_changes_nothing_more(words):
    secrets = Secrets()
    once = secrets.command(words)

    assert Secrets().command(once) == once
    masked_text(" ".join(words), masks_for(secrets))
