import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ssitr.evaluation.intervals import limited_skew, mean_interval, mean_p_values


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
