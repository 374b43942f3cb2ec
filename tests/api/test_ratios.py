"""Risk, odds and restricted-mean ratios, and effects among compliers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.sandbox.regression.gmm import IV2SLS
from statsmodels.stats.contingency_tables import Table2x2

import ssitr

QUICK = {"rng": 0, "n_repeats": 1}


def trial(n=3000, seed=0, uptake=0.6):
    """The arm `a` is offered. It halves a risk where x < 0, and taking it adds 1 to y."""
    rng = np.random.default_rng(seed)
    (x, idle, hidden, noise), a = rng.normal(size=(4, n)), rng.integers(2, size=n)
    rank = expit(1.7 * hidden)
    took = ((rank > 0.9) | ((a == 1) & (rank > 0.9 - uptake))).astype(int)
    event = rng.binomial(1, 0.4 * np.where((a == 1) & (x < 0), 0.5, 1))
    columns = {"event": event, "y": x + took + hidden + noise, "a": a, "took": took}
    others = {"site": rng.integers(60, size=n), "w": rng.uniform(0.5, 2, n), "idle": idle}
    return pd.DataFrame(columns | others | {"x": x})


def covers(row, truth):
    return row["lower"] < truth < row["upper"]


def test_ratios_without_prognostic_covariates_are_those_of_the_two_by_two_table():
    data = trial()
    found = ssitr.effects("event ~ a | idle", data, propensity=0.5, **QUICK)
    counts = Table2x2(pd.crosstab(data["a"], data["event"]).to_numpy()[::-1, ::-1])
    expected = {
        "ratio": [counts.riskratio, *counts.riskratio_confint()],
        "odds_ratio": [counts.oddsratio, *counts.oddsratio_confint()],
    }
    for scale, figures in expected.items():
        row = found.average(scale=scale).iloc[0]
        assert row[["effect", "lower", "upper"]].tolist() == pytest.approx(figures, rel=0.01)


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("feature", ["alone", "cluster", "weights", "unlabeled", "gaps", "arms"])
def test_ratios_in_subgroups(feature, maximize):
    data = trial().assign(low=lambda rows: rows["x"] < 0)
    data["event"] = data["event"].mask((data.index % 3 == 0) & (feature == "unlabeled"))
    data["idle"] = data["idle"].mask((data.index % 5 == 0) & (feature == "gaps"))
    data["a"] *= 1 + data.index % 2 * (feature == "arms")
    options = {"cluster": {"cluster": "site"}, "weights": {"weights": "w"}}.get(feature, {})
    found = ssitr.effects("event ~ a | low + idle", data, maximize=maximize, **QUICK, **options)
    for scale, low in {"ratio": 0.5, "odds_ratio": np.exp(logit(0.2) - logit(0.4))}.items():
        table = found.by("low", scale=scale, alpha=0.005)
        assert covers(table.iloc[0], 1)
        assert covers(table.iloc[-1], low)
        assert table["upper"].iloc[-1] < 1
        assert table["interaction_pvalue"].max() < 0.01


def test_a_restricted_mean_ratio_and_the_events_of_a_censored_outcome():
    data, rng = trial(), np.random.default_rng(1)
    time, seen = rng.exponential(1 + data["a"]), rng.exponential(3, len(data))
    data = data.assign(t=np.minimum(time, seen), died=time <= seen)
    found = ssitr.effects("Surv(t, died) ~ a | x", data, horizon=1, **QUICK)
    assert covers(found.average(scale="ratio").iloc[0], 2 * np.expm1(-0.5) / np.expm1(-1))
    events = (data["died"] & (data["t"] <= 1)).groupby(data["a"]).sum()
    text = found.summary().as_text()
    assert all(f"{count:,}" in text or str(count) in text for count in events)
    assert "Number needed to treat" in text
    with pytest.raises(ssitr.SsitrError, match="odds"):
        found.average(scale="odds_ratio")


def test_the_number_needed_to_treat_is_one_over_the_risk_difference():
    found = ssitr.effects("event ~ a | x", trial(), maximize=False, **QUICK)
    needed = 1 / abs(found.average()["effect"].iloc[0])
    assert f"{needed:.1f} for one better outcome" in " ".join(found.summary().as_text().split())


def test_a_ratio_over_almost_no_events_has_no_upper_limit():
    data = trial(600)
    data.loc[data["a"] == 0, "event"] = 0
    data.loc[data["a"].idxmin(), "event"] = 1
    row = ssitr.effects("event ~ a | x", data, **QUICK).average(scale="ratio").iloc[0]
    assert 1 < row["lower"] < row["effect"]
    assert row["upper"] == np.inf


def test_the_effect_among_compliers_is_that_of_two_stage_least_squares():
    data = trial()
    found = ssitr.effects("y ~ a | idle", data, received="took", propensity=0.5, **QUICK)
    ones = np.ones(len(data))
    stages = IV2SLS(data["y"], np.c_[ones, data["took"]], np.c_[ones, data["a"]]).fit()
    row = found.average().iloc[0]
    assert row["effect"] == pytest.approx(stages.params.iloc[1], abs=0.05 * row["se"])
    assert row["se"] == pytest.approx(stages.bse.iloc[1], rel=0.03)
    offer = ssitr.effects("y ~ a | idle", data, propensity=0.5, **QUICK)
    pd.testing.assert_frame_equal(found.predict(data), offer.predict(data))
    assert "Effect among compliers" in found.summary().as_text()


@pytest.mark.parametrize("feature", ["cluster", "weights", "unlabeled", "minimize", "treated"])
def test_compliers_with_other_features(feature, tmp_path):
    data = trial()
    data["y"] = data["y"].mask((data.index % 3 == 0) & (feature == "unlabeled"))
    options = {
        "cluster": {"cluster": "site"},
        "weights": {"weights": "w"},
        "minimize": {"maximize": False},
        "treated": {"population": "treated"},
    }
    found = ssitr.effects("y ~ a | x", data, received="took", **QUICK, **options.get(feature, {}))
    for table in (found.average(alpha=0.005), found.by("I(x < 0)", alpha=0.005)):
        assert all(covers(row, 1) and row["se"] < 0.25 for _, row in table.iterrows())
    found.save(tmp_path / "effects.json")
    pd.testing.assert_frame_equal(ssitr.load(tmp_path / "effects.json").average(), found.average())


def test_compliers_with_a_censored_outcome():
    data, rng = trial(), np.random.default_rng(1)
    time, seen = rng.exponential(1 + data["took"]), rng.exponential(3, len(data))
    data = data.assign(t=np.minimum(time, seen), died=time <= seen)
    options = {"received": "took", "horizon": 1, "estimand": "survival"}
    row = ssitr.effects("Surv(t, died) ~ a | x", data, **QUICK, **options).average().iloc[0]
    assert covers(row, np.exp(-0.5) - np.exp(-1))
    assert row["lower"] > 0


def test_an_offer_that_changes_nothing_gives_an_unbounded_interval():
    found = ssitr.effects("y ~ a | x", trial(1000, uptake=0), received="took", **QUICK)
    assert found.average().iloc[0][["lower", "upper"]].tolist() == [-np.inf, np.inf]


def test_a_rule_is_of_the_offer():
    data = trial(1000)
    rule = ssitr.fit_tree("y ~ a | x", data, received="took", **QUICK)
    pd.testing.assert_frame_equal(rule.value(), ssitr.fit_tree("y ~ a | x", data, **QUICK).value())


@pytest.mark.parametrize(
    ("formula", "options", "scale", "cause"),
    [
        ("y ~ a | x", {}, "odds_ratio", "odds"),
        ("event ~ a | x", {}, "hazard", "`scale`"),
        ("event ~ a | x", {"cost": 0.1}, "ratio", "`cost`"),
        ("event ~ a | x", {"received": "took"}, "ratio", "`received`"),
        ("y ~ a | x + took", {"received": "took"}, "difference", "after treatment"),
        ("y ~ a | x", {"received": "site"}, "difference", "`received` holds"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(formula, options, scale, cause):
    with pytest.raises(ssitr.SsitrError, match=cause):
        ssitr.effects(formula, trial(400), **QUICK, **options).average(scale=scale)
