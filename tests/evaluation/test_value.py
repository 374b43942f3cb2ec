"""Values against textbook formulas, given the outcome model's predictions and the propensity."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import ssitr

N = 600


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    chance = expit(x / 2)
    a = 1 * (rng.random(N) < chance)
    y = 1 * (rng.logistic(x + a * x) > 0)
    columns = {"chance": chance, "m0": expit(x / 2), "m1": expit(x + 0.4), "rule": 1 * (x > 0)}
    return pd.DataFrame({"y": y, "a": a, "x": x, "site": np.arange(N) % 30} | columns)


def targeted_scores(data, choice):
    """Return the influence values of TMLE with a weighted logistic fluctuation in each arm."""
    if np.ptp(choice):
        return pd.Series(np.choose(choice, [targeted_scores(data, np.full(N, a)) for a in (0, 1)]))
    mean = np.where(choice, data["m1"], data["m0"])
    weights = (data["a"] == choice) / np.where(choice, data["chance"], 1 - data["chance"])
    model = sm.GLM(data["y"], np.ones(N), sm.families.Binomial(), logit(mean), freq_weights=weights)
    updated = model.fit().mu
    return updated + weights / weights.mean() * (data["y"] - updated)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_values_and_gains_are_tmle_with_sandwich_errors(cohort, cluster):
    given = {"propensity": "chance", "outcome_model": {0: "m0", 1: "m1"}, "cluster": cluster}
    found = ssitr.evaluate("y ~ a | x", cohort, "rule", rng=0, **given)
    rule, everyone = targeted_scores(cohort, cohort["rule"]), targeted_scores(cohort, np.ones(N))
    for scores, (estimate, se) in [
        (rule, found.loc["rule", ["value", "se"]]),
        (rule - everyone, found.loc["all 1", ["gain", "gain_se"]]),
    ]:
        assert estimate == pytest.approx(scores.mean())
        assert (
            1 - 1e-9
            < se / scores.groupby(cohort[cluster] if cluster else cohort.index).mean().sem()
            < 1.02
        )


def test_the_labeling_test_is_the_score_test():
    data = ssitr.datasets.two_arm("Q").sample(300, 500, rng=0)
    null = sm.GLM(1.0 * data["y"].notna(), np.ones(800), sm.families.Binomial()).fit()
    expected = null.score_test(data[["x1", "x2", "x3", "a"]].to_numpy(), observed=False)[1]
    found = ssitr.fit("y ~ a | x1 + x2 + x3", data, n_resamples=0).checks().labeling_p_value
    assert found == pytest.approx(expected.item())
