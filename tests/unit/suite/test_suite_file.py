"""From a suite file to its cases and their commands."""

import json
import re
import tomllib
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.errors import InputError
from profkit.runs.manifest import DeviceInfo
from profkit.suite import plans
from profkit.suite.cases import Part
from profkit.suite.names import CASE_ID, slug
from profkit.suite.phones import Phone
from profkit.suite.reading import read_suite
from profkit.suite.requests import Request, requested_cases
from profkit.suite.schema import json_schema
from profkit.tools.progress import Progress
from tests.support.suites import EXAMPLES

IREE = (EXAMPLES / "iree.toml").read_text()


def cases_of(path=EXAMPLES / "iree.toml", **request):
    return requested_cases(path, Request(**request), Progress())


def plan_of(*arguments, **request):
    cases = json.loads(plans.as_json(cases_of(*arguments, **request)))["cases"]
    return {case["id"]: case for case in cases}


def test_each_phone_gets_its_own_flags_after_those_that_a_variant_inherits():
    plan = plan_of()

    assert len(plan) == (3 + 4) * (3 + 2)
    assert plan["cnn.repeated-kernel.vulkan.pixel-4"]["compile"][2:-2] == [
        "--iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops",
        "--iree-hal-benchmark-dispatch-repeat-count=32",
        "--iree-hal-target-device=vulkan",
        "--iree-vulkan-target=adreno",
    ]
    assert "--iree-vulkan-target=mali-g77" in plan["cnn.default-flags.vulkan.galaxy-s20"]["compile"]
    assert plan["cnn.repeated-kernel.vulkan.pixel-4"]["record"] == []
    assert plan["cnn.repeated-kernel.cpu.pixel-4"]["tags"] == ["experimental"]
    assert "--cores=big" in plan["cnn.default-flags.cpu.pixel-4"]["record"]


def test_the_repeat_count_and_the_batch_size_change_together():
    case = plan_of(values={"repeats": "8"})["cnn.repeated-kernel.cpu.pixel-4"]

    assert "--iree-hal-benchmark-dispatch-repeat-count=8" in case["compile"]
    assert "--batch_size=8" in case["record"]


def test_only_fp16_models_are_demoted_and_their_inputs_follow():
    plan = plan_of(cases=["*.demote-*.cpu.pixel-4"])

    (case,) = plan.values()
    inputs = [word for word in case["record"] if word.startswith("--input")]
    assert case["labels"]["model"] == "dense"
    assert inputs == ["--input=16x64xf16=1", "--input=64x128xf16=0.1"]


def test_a_file_saved_on_windows_gives_the_same_plan(tmp_path):
    path = tmp_path / "iree.toml"
    path.write_text(IREE)
    clean = plan_of(path)
    path.write_text(IREE, "utf-8-sig", newline="\r\n")

    assert plan_of(path) == clean


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("extends =", "extend =", r"experimental-flags: there is no key 'extend'.*'extends'\?"),
        ("[gate]", "[gates]", r"no key 'gates'. Did you mean 'gate'"),
        ('s = "default-flags"', 's = "default"', r"\.extends: .*Did you mean 'default-flags'"),
        ('s = "default-flags"', 's = "repeated-kernel"', "extend one another in a loop"),
        ("size={repeats}", "size={repeat}", r"repeated-kernel\.args: .*mean '\{repeats\}'"),
        ('["fp16"]', '["f16"]', r"only\.precisions: .*Did you mean 'fp16'"),
        ('"galaxy-s20"]\n\n[presets.n', '"s20-galaxy"]\n[presets.n', r"request\.devices: .*y-s20'"),
        ("backends.vulkan", "backends.vulcan", r"pixel-4\.backends: .*Did you mean 'vulkan'"),
        ('"gpu"', '"gpus"', r"runs\.vulkan\.processor: .*Did you mean 'gpu'"),
        ("threads = 2", "threads = 2\nprofiler = 'perfeto'", "Did you mean 'perfetto'"),
        ("threads = 2", "threads = 0", r"runs\.cpu\.threads: input should be greater"),
        ("threads = 2", "", r"runs\.cpu\.args: there is no placeholder '\{threads\}'"),
        ("10%,0.05ms", "fast", r"gate\.thresholds\[0\]: cannot read the threshold"),
        ('"{flags}", ', "", r"runners\.iree: .* has flags, but no command here holds \{flags\}"),
        ('source = "models/cnn.mlir"', "", r"models\.cnn\.source: this key is needed"),
        ("format = 1", "format = 2", "format 2.*Upgrade profkit"),
        ("format = 1", "", "Add `format = 1`"),
        ("format = 1", "format = [", "not valid TOML.*line"),
        ("format = 1", "x = " + "[" * 5000, "not valid TOML"),
        ("format = 1", "#" * 2**20, "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_gets_its_key_and_the_nearest_valid_name(tmp_path, right, wrong, message):
    assert right in IREE
    (tmp_path / "s.toml").write_text(IREE.replace(right, wrong, 1))

    with pytest.raises(InputError, match=rf"s\.toml.*{message}"):
        cases_of(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"presets": ["nightlies"]}, "Did you mean 'nightly'"),
        ({"values": {"repeat": "1"}}, "Did you mean 'repeats'"),
        ({"models": {"cn": "x"}}, "Did you mean 'cnn'"),
        ({"cases": ["cnn.default-flags.cpu.pixel4"]}, r"mean 'cnn\.default-flags\.cpu\.pixel-4'"),
    ],
)
def test_so_does_a_mistake_on_the_command_line(request_, message):
    with pytest.raises(InputError, match=message):
        cases_of(**request_)


@given(st.integers(0, len(IREE)), st.integers(0, 30), st.text('{}[]"=.*\n\\u0x1', max_size=4))
def test_a_mutated_file_gives_a_plan_or_a_message(tmp_path, start, length, text):
    (tmp_path / "s.toml").write_text(IREE[:start] + text + IREE[start + length :])

    with suppress(InputError):
        assert plan_of(tmp_path / "s.toml")


@given(st.lists(st.text() | st.text("aA ./-~", max_size=3), unique=True, min_size=1))
def test_any_names_give_distinct_ids_that_are_safe_as_folders(names):
    ids = {".".join([slug(name)] * 4) for name in names}

    assert len(ids) == len(names)
    assert all(
        re.fullmatch(CASE_ID, each) and each[0].isascii() and len(each) < 200 for each in ids
    )


def test_ids_do_not_change_between_releases():
    # The hashes are those of `printf %s NAME | sha256sum`.
    assert list(map(slug, ["pixel-4", "Pixel 4", "aux"])) == [
        "pixel-4",
        "pixel-4~f7a10b78",
        "aux~321f6814",
    ]


@pytest.mark.parametrize("shards", [1, 2, 5, 50])
def test_shards_share_out_every_case_once_and_evenly(shards):
    cases = cases_of()
    parts = [Part(["pixel-4"], n + 1, shards).of(cases) for n in range(shards)]

    measured = [sum(not case.run.compile_only for case in part) for part in parts]
    assert sorted(c.id for p in parts for c in p) == sorted(c.id for c in cases if "pixel" in c.id)
    assert max(measured) - min(measured) <= 1


@pytest.mark.parametrize(
    ("model", "gpu", "android", "kind"),
    [
        ("Pixel 4", "adreno", "13", "pixel-4"),
        ("Pixel 4a", "adreno", "13", None),
        ("Pixel 4", "adreno", "9", None),
        ("sm-g981b", "mali", "10", "galaxy-s20"),
        ("SM-G981U", "adreno", "12", None),
    ],
)
def test_a_phone_is_chosen_by_what_it_is(model, gpu, android, kind):
    phone = Phone(DeviceInfo(serial="x", model=model, android=android, abis=["arm64-v8a"]), [gpu])
    devices = read_suite(EXAMPLES / "iree.toml").devices

    assert [name for name, each in devices.items() if phone.is_a(each)] == [kind] * bool(kind)


def test_the_committed_schema_is_current_and_judges_files_as_profkit_does():
    text = (EXAMPLES / "suite.schema.json").read_text()
    assert text == json_schema(), "run: profkit suite schema > examples/suites/suite.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(text))
    validator.check_schema(validator.schema)

    for path in EXAMPLES.glob("*.toml"):
        validator.validate(tomllib.loads(path.read_text()))
    assert not validator.is_valid(tomllib.loads(IREE.replace("extends =", "extend =")))
