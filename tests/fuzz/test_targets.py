"""The fuzz targets without atheris: their seeds, what they have found, and seeded damage."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz import FINDINGS, OUTPUTS, all_targets
from tests.fuzz.damage import damaged

TARGETS = all_targets()


@cache
def seeds(name):
    return TARGETS[name].seeds()


@pytest.mark.parametrize("name", TARGETS)
def test_every_seed_is_read(tmp_path, name):
    assert seeds(name)
    assert [n for n, seed in enumerate(seeds(name)) if not TARGETS[name].run(seed, tmp_path)] == []


@pytest.mark.parametrize(
    "path", sorted(FINDINGS.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_what_was_found_is_read_or_refused(tmp_path, path):
    TARGETS[path.parent.name].run(path.read_bytes(), tmp_path)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=30)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_seed_is_read_or_refused(tmp_path, name, random):
    data = random.choice(seeds(name))
    for _ in range(random.randint(1, 3)):
        data = damaged(data, random)
    TARGETS[name].run(data, tmp_path, [random.choice(OUTPUTS)])
