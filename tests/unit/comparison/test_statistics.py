"""The statistics, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from profkit.comparison import statistics


def samples(n, m, seed, shift=0.7):
    random = np.random.default_rng(seed)
    return random.normal(0, 1, n), random.normal(shift, 1, m)


@pytest.mark.parametrize(("n", "m"), [(1, 9), (3, 3), (4, 4), (10, 10), (7, 19), (25, 25)])
def test_small_samples_get_the_exact_p_value(n, m):
    for seed in range(5):
        base, new = samples(n, m, seed)
        expected = stats.mannwhitneyu(base, new, method="exact").pvalue
        assert statistics.rank_test(base, new) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_ties_get_the_p_value_of_trying_every_permutation(seed):
    base, new = map(np.round, samples(6, 7, seed))
    expected = stats.permutation_test(
        (stats.rankdata([*base, *new])[:6], stats.rankdata([*base, *new])[6:]),
        lambda ranks, _, axis: ranks.sum(axis),
        n_resamples=np.inf,
    )
    assert statistics.rank_test(base, new) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("digits", [0, 9])
def test_large_samples_get_the_normal_approximation(digits):
    base, new = (np.round(each, digits) for each in samples(300, 80, 1, shift=0.2))
    expected = stats.mannwhitneyu(base, new, method="asymptotic").pvalue
    assert statistics.rank_test(base, new) == pytest.approx(expected)


@pytest.mark.parametrize("size", [5, 100])
def test_equal_constants_show_no_difference(size):
    assert statistics.rank_test(np.ones(size), np.ones(size)) == 1


@pytest.mark.parametrize(("n", "m"), [(4, 4), (10, 10), (6, 17), (60, 45)])
def test_the_interval_ends_where_the_test_starts_to_reject(n, m):
    base, new = samples(n, m, 3)
    low, high = statistics.shift_interval(base, new)

    def p(shift):
        method = "exact" if n + m <= 50 else "asymptotic"
        return stats.mannwhitneyu(base, new - shift, method=method).pvalue

    assert p(low - 1e-9) <= 0.05 < p(low + 1e-9)
    assert p(high + 1e-9) <= 0.05 < p(high - 1e-9)


def test_three_values_a_side_give_no_interval():
    assert statistics.shift_interval(*samples(3, 3, 1)) is None


def test_the_interval_of_a_long_series_is_close_to_the_exact_one():
    base, new = samples(20_000, 30_000, 4)
    for bound in statistics.shift_interval(base, new):
        assert stats.mannwhitneyu(base, new - bound).pvalue == pytest.approx(0.05, abs=0.01)


def test_the_correction_is_benjamini_and_hochbergs():
    p_values = (np.random.default_rng(1).random(30) ** 3).tolist()
    assert statistics.corrected(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_noise_is_the_standard_deviation_whatever_the_shift_and_outliers():
    base, new = samples(2000, 2000, 1, shift=50)
    new[:20] = 1e6
    assert statistics.noise(base, new) == pytest.approx(1, abs=0.05)


def test_a_second_mode_is_not_taken_for_outliers():
    assert len(statistics.without_outliers(np.array([1.0] * 8 + [9.0] * 2), 0.1)) == 8
    assert len(statistics.without_outliers(np.array([1.0] * 6 + [9.0] * 4), 0.1)) == 10


def test_the_number_of_samples_advised_finds_the_shift_four_times_in_five():
    size = statistics.samples_needed(1, 0.7, tests=1)
    random = np.random.default_rng(1)
    base, new = random.normal(0, 1, (2, 2000, size))
    found = stats.mannwhitneyu(base, new + 0.7, axis=1).pvalue <= 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("sizes", [(3, 3), (3, 9), (5, 5), (4, 30), (40, 40)])
@pytest.mark.parametrize("shift", [0.3, 2, 8])
def test_welchs_test_is_scipys_with_whole_degrees_of_freedom(sizes, shift):
    random = np.random.default_rng(1)
    base, new = random.normal(0, 1, sizes[0]), random.normal(shift, 2, sizes[1])
    expected = stats.ttest_ind(base, new, equal_var=False)
    p = 2 * stats.t.sf(abs(expected.statistic), int(expected.df))
    assert statistics.welch_test(base, new) == pytest.approx(p, abs=1e-12)
