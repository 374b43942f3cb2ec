import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ssitr.evaluation.intervals import (
    interval,
    limited_skew,
    mean_interval,
    mean_p_values,
    p_values,
)
from ssitr.rules.linear.geometry import normalised
from ssitr.rules.linear.perturbation import Perturbation, adjusted_about


def gaussian_fit(rng, truth, noise, count=300):
    raw = truth + noise * rng.normal(size=len(truth))
    return normalised(raw), raw + noise * rng.normal(size=(count, len(truth)))


def percentile(estimate, draws):
    return interval(estimate, normalised(draws), 0.05, "percentile", 200)


def adjusted(estimate, draws):
    linear = Perturbation(estimate, 0 * estimate, None, *np.zeros((2, len(estimate)), bool))
    return interval(estimate, linear.adjusted(draws), 0.05, "skew", 200)


def adjusted_from_unit_norm(estimate, draws):
    return interval(estimate, adjusted_about(estimate, normalised(draws)), 0.05, "skew", 200)


@given(st.integers(0, 999), st.sampled_from([0.02, 0.3, 3]), st.sampled_from([0.001, 0.05, 0.3]))
def test_p_values_agree_with_intervals(seed, noise, alpha):
    estimate, draws = gaussian_fit(np.random.default_rng(seed), np.array([1, -0.3, 0, 0.05]), noise)
    draws = adjusted_about(estimate, normalised(draws))
    lower, upper = interval(estimate, draws, alpha, "skew", 50)
    assert np.array_equal((lower > 0) | (upper < 0), p_values(estimate, draws, 50) < alpha)
    assert ((lower >= -1) & (lower <= estimate) & (estimate <= upper) & (upper <= 1)).all()


@pytest.mark.parametrize("skew", [adjusted, adjusted_from_unit_norm])
def test_the_adjustment_covers_a_dominant_coefficient_where_percentiles_fail(skew):
    rng, truth = np.random.default_rng(0), normalised(np.array([3.0, 1, 0, 0, 0, 0, 0]))
    fits = [gaussian_fit(rng, truth, 0.15) for _ in range(300)]

    def coverage(method):
        lower, upper = np.transpose([method(*f) for f in fits], (1, 0, 2))
        return ((lower <= truth) & (truth <= upper)).mean(axis=0).min()

    assert coverage(percentile) < 0.8 < 0.92 < coverage(skew)


def test_mean_intervals_cover_a_skewed_mean_better_than_t_intervals():
    x = np.random.default_rng(0).lognormal(0, 1.2, (4000, 100))
    fit = x.mean(axis=1), stats.sem(x, axis=1)

    def coverage(skew):
        lower, upper = mean_interval(*fit, skew, 0.05, 99)
        return np.mean((lower <= np.exp(0.72)) & (np.exp(0.72) <= upper))

    assert coverage(np.zeros(4000)) < 0.92 < 0.94 < coverage(stats.skew(x, axis=1) / 10)


@pytest.mark.parametrize("freedom", [1, 2, 100])
def test_skewness_never_shortens_an_interval(freedom):
    lower, upper = mean_interval(np.zeros(21), np.ones(21), np.linspace(-1, 1, 21), 0.01, freedom)
    assert min(-lower.max(), upper.min()) == pytest.approx(stats.t.ppf(0.995, freedom))


@pytest.mark.parametrize(("alpha", "furthest"), [(0.05, 4), (0.01, 6)])
def test_no_skewness_puts_a_limit_far_out(alpha, furthest):
    skew = np.array([limited_skew(each, 10) for each in np.linspace(-2, 2, 41)])
    limits = mean_interval(np.zeros(41), np.ones(41), skew, alpha, 10)
    assert np.abs(limits).max() < furthest


@given(st.floats(-9, 9), st.floats(-0.5, 0.5), st.sampled_from([0.001, 0.05, 0.3]))
def test_the_p_value_of_a_mean_agrees_with_its_interval(mean, skew, alpha):
    mean, se, skew, freedom = np.transpose([[mean, 1, skew, 20]])
    lower, upper = mean_interval(mean, se, skew, alpha, freedom)
    assert (lower > 0) | (upper < 0) == (mean_p_values(mean, se, skew, freedom) < alpha)


def test_a_coefficient_that_is_small_by_its_units_stays_small_where_there_is_no_signal():
    draws = np.random.default_rng(0).normal(0, [1, 1e-3], (300, 2))
    lower, upper = adjusted(np.array([1.0, 0.0]), draws)
    assert -0.2 < lower[1] < 0 < upper[1] < 0.2
