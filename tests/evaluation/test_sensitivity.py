import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ssitr


def cohort(n):
    """The effect is 1 + 2 x, and u and v are confounders of equal strength."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "u", "v"])
    data["a"] = (rng.random(n) < expit(0.5 * (data["u"] + data["v"]))).astype(int)
    return data.assign(y=data.eval("a * (1 + 2 * x) + 0.6 * (u + v)") + rng.normal(size=n))


def test_the_bounds_are_those_of_doubleml():
    doubleml = pytest.importorskip("doubleml")
    from doubleml.utils import DMLDummyClassifier, DMLDummyRegressor

    data = cohort(1500)
    found = ssitr.effects("y ~ a | x + v", data, rng=0)
    scores, weights = found.analysis.scores, found.analysis.scorer.weight_variances
    given = {
        "ml_g0": scores.imputed[:, :1],
        "ml_g1": scores.imputed[:, 1:],
        "ml_m": 1 / weights[:, 1:],
    }
    frame = doubleml.DoubleMLData(data, "y", "a", ["x", "v"])
    peer = doubleml.DoubleMLIRM(frame, DMLDummyRegressor(), DMLDummyClassifier())
    peer.fit(external_predictions={"a": given}).sensitivity_analysis(0.1, 0.05, level=0.975)
    theirs, ours = peer.sensitivity_params, found.sensitivity()
    bounds, table = ours.bounds(0.1, 0.05).iloc[0], ours.table.iloc[0]
    ends = [theirs[part][end][0] for part in ("theta", "ci") for end in ("lower", "upper")]
    assert bounds[["least", "greatest"]].tolist() == pytest.approx(ends[:2], abs=1e-3)
    assert bounds[["lower", "upper"]].tolist() == pytest.approx(ends[2:], abs=0.01)
    assert table["robustness"] == pytest.approx(theirs["rv"][0], abs=1e-3)
    assert table["robustness_limit"] == pytest.approx(theirs["rva"][0], abs=0.005)


@pytest.mark.parametrize("maximize", [True, False])
def test_the_bound_holds_for_a_hidden_confounder_of_the_stated_strength(maximize):
    data = cohort(10_000)
    found = ssitr.effects("y ~ a | x + v", data, maximize=maximize, rng=0)
    whole = ssitr.effects("y ~ a | x + v + u", data, maximize=maximize, rng=0)
    shares = whole.sensitivity("u").table.iloc[0][["outcome_share", "treatment_share"]]
    assert shares["outcome_share"] == pytest.approx(0.34, abs=0.05)
    bounds = found.sensitivity().bounds(*shares / (1 + shares)).iloc[0]
    assert bounds["lower"] < 1 < found.average().loc[1, "lower"]
    assert bounds["least"] == pytest.approx(1, abs=0.1)


def test_a_rules_gain_is_bounded_beside_a_covariate_as_strong_as_the_hidden_one():
    data = cohort(10_000)
    rule = ssitr.fit("y ~ a | x", data, adjust="v", n_resamples=0, rng=0)
    truth = np.mean(rule.predict(data) * (1 + 2 * data["x"]))
    sensitivity = rule.sensitivity("v")
    over_none = sensitivity.table.loc["all 0"]
    assert over_none["bound"] - 0.05 < truth < rule.value().loc["all 0", "gain_lower"]
    for name, least in {"robustness": "least", "robustness_limit": "lower"}.items():
        bounds = sensitivity.bounds(over_none[name], over_none[name])
        assert bounds.loc["all 0", least] == pytest.approx(0, abs=1e-8)
