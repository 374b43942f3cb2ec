from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ssitr.design.sample import Censoring, Sample
from ssitr.scores.endpoints import fit_endpoint

HORIZON = 4.0


def sample_of(time, end, estimand, arm=None):
    n = len(time)
    return Sample(
        rule=np.ones((n, 1)),
        intercept=True,
        adjust=np.empty((n, 0)),
        outcome=np.minimum(time, end).astype(float),
        arm=np.zeros(n, int) if arm is None else arm,
        cost=np.zeros(1 if arm is None else 2),
        sign=1.0,
        weights=np.ones(n),
        censoring=Censoring(time <= end, HORIZON, estimand),
    )


def population(times, ends, estimand):
    """Every pair of a time and a censoring time, once."""
    return sample_of(*np.transpose(list(product(times, ends))), estimand)


@pytest.mark.parametrize("estimand", ["rmst", "survival"])
@pytest.mark.parametrize("wrong", [["survival"], ["follow_up"], ["survival", "follow_up"]])
def test_either_model_gives_the_exact_mean_under_ties(estimand, wrong):
    times = np.array([0, 1, 1, 2, 3, 3, 4, 5, 5, 6])
    sample = population(times, [0, 1, 2, 2, 3, 4, 4, 9, 9], estimand)
    other = fit_endpoint(population([0, 1, 2, 2, 2, 3, 4, 6], [1, 1, 1, 3, 9, 9, 9], estimand))
    endpoint = replace(fit_endpoint(sample), **{name: getattr(other, name) for name in wrong})
    truth = np.mean(np.minimum(times, HORIZON) if estimand == "rmst" else times > HORIZON)
    error = abs(endpoint(sample).outcome.mean() - truth)
    assert error > 0.005 if len(wrong) == 2 else error < 1e-7


def test_a_right_survival_model_suffices_for_continuous_times():
    rng = np.random.default_rng(0)
    time, end = rng.exponential(3, 5000), rng.uniform(0, 6, 5000)
    sample, uncensored = sample_of(time, end, "rmst"), sample_of(time, end + 9, "rmst")
    right = fit_endpoint(sample)
    wrong = replace(right, follow_up=fit_endpoint(uncensored).follow_up)
    assert wrong(sample).outcome.mean() == pytest.approx(right(sample).outcome.mean(), abs=0.003)


def test_the_model_of_curves_that_cross_is_corrected():
    rng, arm = np.random.default_rng(0), np.arange(1000) % 2
    time = 2.5 * rng.exponential(size=1000) ** np.where(arm, 1.6, 0.6)
    sample = sample_of(time, rng.uniform(0, 20, 1000), "survival", arm)
    model = fit_endpoint(sample).outcome_model(sample, np.full((1000, 2), 0.5))
    means = model(np.empty((1, 0)))[0]
    np.testing.assert_allclose(means, np.exp(-(1.6 ** (1 / np.array([0.6, 1.6])))), atol=0.04)


def test_rows_beyond_the_fitted_follow_up_get_bounded_weights():
    endpoint = fit_endpoint(population(np.arange(1, 11), np.linspace(0.1, 3, 10), "rmst"))
    late = endpoint(sample_of(np.array([9.0]), np.array([9.0]), "rmst"))
    assert abs(late.outcome[0]) <= HORIZON * np.sqrt(100)
