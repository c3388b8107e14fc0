import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from profkit.comparison.rules import Threshold
from profkit.dashboard.change_points import ChangePoint, find_change_points
from tests.benchmarks.steps import rates, simulate


def steps_in(levels, noise=0.01, threshold="5"):
    runs = simulate(np.random.default_rng(1), noise, levels, strays=0)
    return [
        (step.at, step.confirmed) for step in find_change_points(runs, Threshold.parse(threshold))
    ]


@pytest.mark.parametrize("noise", [0.02, 0.05, 0.1])
def test_noise_and_stray_runs_seldom_look_like_a_step(noise):
    found = rates(200, noise, before=50)
    assert found.false <= 0.05
    assert found.unconfirmed <= 0.1


def test_a_step_of_a_tenth_is_found_among_stray_runs():
    assert rates(100, 0.02, before=25, after=25, change=0.1).found >= 0.95


def test_each_step_is_placed_at_its_first_run():
    assert steps_in([1] * 30 + [1.2] * 20 + [0.7] * 30) == [(30, True), (50, True)]


def test_a_regression_that_was_reverted_shows_in_a_long_history():
    assert steps_in([1] * 400 + [1.3] * 6 + [1] * 400) == [(400, True), (406, True)]


def test_a_sure_step_below_the_threshold_is_not_marked():
    levels = [1] * 30 + [1.03] * 30
    assert steps_in(levels, noise=0.002) == []
    assert steps_in(levels, noise=0.002, threshold="1") == [(30, True)]


def test_the_newest_run_is_unconfirmed_until_others_bear_it_out():
    assert steps_in([1, 1.3]) == [(1, False)]
    assert steps_in([1] * 30 + [1.3] * 2) == [(30, False)]
    assert steps_in([1] * 30 + [1.3] * 4) == [(30, True)]
    assert steps_in([1] * 30 + [1.3] + [1] * 2) == []


def test_one_launch_a_side_is_no_evidence_unless_the_metric_is_exact():
    assert find_change_points([[100], [200]], Threshold()) == []
    assert find_change_points([[100], [200], [201]], Threshold(), exact=True) == [
        ChangePoint(1, 100, 200)
    ]


@given(st.lists(st.lists(st.floats(-1e99, 1e99), min_size=1, max_size=3), min_size=1, max_size=40))
def test_any_values_give_steps_in_order(runs):
    places = [step.at for step in find_change_points(runs, Threshold())]
    assert places == sorted(set(places) & set(range(1, len(runs))))
