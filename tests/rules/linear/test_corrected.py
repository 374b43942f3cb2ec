"""The default estimator, given the propensity and the outcome model's predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import ssitr
from ssitr.rules.linear.geometry import normalised

LINEAR = "0.3 + x1 - x2"


def fit(effect, imputed, n, seed=0, noise=1.0, n_resamples=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x1", "x2"])
    data["a"] = rng.integers(2, size=n)
    data = data.assign(y=rng.normal(data["a"] * data.eval(effect), noise), m0=0.0)
    given = {"propensity": 0.5, "outcome_model": {0: "m0", 1: "m1"}, "n_resamples": n_resamples}
    data["m1"] = data.eval(imputed)
    return ssitr.fit("y ~ a | x1 + x2", data, norm="raw", rng=seed, **given)


def test_a_linear_effect_without_noise_is_its_own_rule():
    found = fit(LINEAR, LINEAR, 100, noise=1e-9).params
    assert found.values == pytest.approx(normalised(np.array([0.3, 1, -1])), abs=1e-5)


@pytest.mark.parametrize("imputed", ["0.2 + x1 - 0.5 * exp(x2)", "x1 + x2", "0 * x1"])
def test_the_best_linear_rule_for_a_curved_boundary_is_found_from_any_imputation(imputed):
    def loss(line):
        """Less the gain of treating where x1 > line[0] + line[1] * x2, by quadrature over x2."""
        x2, weights = np.polynomial.hermite_e.hermegauss(60)
        cut = line[0] + line[1] * x2
        return -weights @ (norm.pdf(cut) + (0.2 - 0.5 * np.exp(x2)) * norm.sf(cut))

    intercept, slope = minimize(loss, [0, 0]).x
    found = fit("0.2 + x1 - 0.5 * exp(x2)", imputed, 60_000, noise=0.3).params
    assert found.values == pytest.approx(normalised(np.array([-intercept, 1, -slope])), abs=0.03)


def test_intervals_cover_and_stay_narrow_where_the_imputation_is_wrong():
    fits = [fit(LINEAR, "x1 - 0.2 * x2", 1500, seed, n_resamples=100) for seed in range(40)]
    truth = normalised(np.array([0.3, 1, -1]))
    lower, upper = np.transpose([res.conf_int() for res in fits], (2, 0, 1))
    assert ((lower < truth) & (truth < upper)).mean() > 0.9
    known = 2 / np.sqrt(1500 * 2.09) * np.sqrt(1 - truth**2)  # Of least squares.
    assert np.mean([res.bse for res in fits], axis=0) / known == pytest.approx(1.25, abs=0.25)
