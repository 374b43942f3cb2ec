"""A second outcome, a limit on it, and benefit against harm."""

import numpy as np
import pandas as pd
import pytest

import ssitr

FORMULA, QUICK = "y ~ a | x + z", {"rng": 0, "n_repeats": 1, "harm": "bleed"}
CALLS = [ssitr.fit, ssitr.fit_tree]


def trial(n=2000):
    """Treatment helps all but those with a low x, and adds a risk of 0.3 where z > 0."""
    rng = np.random.default_rng(0)
    (x, z, noise), a = rng.normal(size=(3, n)), rng.integers(2, size=n)
    columns = {"y": a * (1 + 0.5 * x) + noise, "bleed": rng.binomial(1, 0.05 + 0.3 * a * (z > 0))}
    others = {"site": rng.integers(60, size=n), "w": rng.uniform(0.5, 2, n)}
    return pd.DataFrame(columns | others | {"a": a, "x": x, "z": z})


def truths(rule, data):
    treated = np.asarray(rule.predict(data), float) > 0
    return (treated * (1 + 0.5 * data["x"])).mean(), 0.3 * (treated & (data["z"] > 0)).mean()


@pytest.mark.parametrize("call", CALLS)
def test_naming_a_harm_reports_it_and_leaves_the_rule_alone(call):
    data = trial()
    rule, plain = call(FORMULA, data, **QUICK), call(FORMULA, data, **QUICK | {"harm": None})
    pd.testing.assert_frame_equal(rule.value(), plain.value())
    row = rule.value(outcome="harm").iloc[0]
    assert abs(row["value"] - 0.05 - truths(rule, data)[1]) < 3 * row["se"] < 0.05
    assert "Harm" in rule.summary().as_text()


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("feature", ["alone", "cluster", "weights", "unlabeled", "gaps", "budget"])
def test_a_rule_keeps_within_the_limit_and_most_of_the_gain(call, feature):
    data = trial()
    given = data.assign(
        y=data["y"].mask((data.index % 4 == 0) & (feature == "unlabeled")),
        x=data["x"].mask((data.index % 9 == 0) & (feature == "gaps")),
    )
    options = {"cluster": {"cluster": "site"}, "weights": {"weights": "w"}}
    options = (options | {"budget": {"budget": 0.5}}).get(feature, {})
    rule = call(FORMULA, given, max_harm=0.03, **QUICK, **options)
    gain, harm = truths(rule, given.fillna({"y": 0}) if feature != "gaps" else data)
    assert gain > 0.45
    assert harm < 0.05
    assert rule.value(outcome="harm")["value"].iloc[0] < 0.12


def test_a_tree_of_many_arms_moves_rows_to_the_harmless_one():
    data = trial(3000)
    safe = (data["a"] == 1) & (data.index % 2 == 0)
    data = data.assign(a=data["a"] + safe, y=data["y"] - 0.4 * safe)
    data.loc[safe, "bleed"] = np.random.default_rng(1).binomial(1, 0.05, safe.sum())
    chosen = ssitr.fit_tree(FORMULA, data, max_harm=0.02, **QUICK).predict(data)
    assert (chosen[data["z"] > 0.2] == 2).mean() > 0.6


def test_a_censored_benefit_is_weighed_against_a_harm():
    data, rng = trial(), np.random.default_rng(1)
    time, seen = rng.exponential(1 + data["a"]), rng.exponential(3, len(data))
    data = data.assign(t=np.minimum(time, seen), died=time <= seen)
    rule = ssitr.fit_tree("Surv(t, died) ~ a | x + z", data, horizon=1, max_harm=0.03, **QUICK)
    assert truths(rule, data)[1] < 0.05
    assert (rule.predict(data) == 1).mean() > 0.3


@pytest.mark.parametrize("call", CALLS)
def test_benefit_and_harm_fall_as_the_price_rises(call, tmp_path):
    rule = call(FORMULA, trial(), max_harm=0.03, **QUICK)
    table = rule.tradeoff()
    first, last = table.iloc[0], table.iloc[-1]
    assert first["harm_lower"] < 0.15 < first["harm_upper"]
    assert first["benefit_lower"] > 0.8
    assert last["harm"] < 0.03
    assert last["share"] < 0.6 < first["share"]
    assert "bleed" in ssitr.plot.tradeoff(rule).get_xlabel()
    rule.save(tmp_path / "rule.json")
    loaded = ssitr.load(tmp_path / "rule.json")
    pd.testing.assert_frame_equal(loaded.value(outcome="harm"), rule.value(outcome="harm"))
    assert loaded.summary().as_text() == rule.summary().as_text()


def test_a_rule_fixed_in_advance_and_effects_report_the_harm():
    data = trial()
    row = ssitr.evaluate(FORMULA, data, 1, **QUICK).iloc[0]
    assert abs(row["harm_value"] - 0.2) < 3 * row["harm_se"] < 0.05
    assert "bleed" in ssitr.effects(FORMULA, data, **QUICK).summary().as_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"harm": None, "max_harm": 0.1}, "`harm`"),
        ({"max_harm": -1}, "`max_harm`"),
        ({"harm": "z"}, "after treatment"),
        ({"harm": "blood"}, "blood"),
        ({"harm": "gappy"}, "`harm` is missing"),
        ({"harm": "Surv(w, bleed)"}, "censored"),
        ({"surrogates": "w"}, "`surrogates`"),
    ],
)
def test_a_harm_that_cannot_be_used_is_refused(options, cause):
    data = trial(300).assign(gappy=lambda rows: rows["bleed"].mask(rows.index < 5))
    with pytest.raises(ssitr.SsitrError, match=cause):
        ssitr.fit_tree(FORMULA, data, **QUICK | options)


def test_a_rule_with_no_harm_asks_for_one():
    rule = ssitr.fit_tree(FORMULA, trial(300), rng=0, n_repeats=1)
    for ask in (rule.tradeoff, lambda: rule.value(outcome="harm")):
        with pytest.raises(ssitr.SsitrError, match="harm"):
            ask()
