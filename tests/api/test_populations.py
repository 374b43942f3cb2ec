"""Effects, rules and values in the treated, the controls, the overlap and the unlabeled rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ssitr

FORMULA, QUICK = "y ~ a | x + z", {"rng": 0, "n_repeats": 1}


def cohort(n=3000, seed=0):
    """Rows with a high x are more often treated, gain more, and more often lack an outcome."""
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, n))
    e = expit(x - 0.5)
    a = rng.binomial(1, e)
    data = pd.DataFrame({"y": x + z + a * (0.5 + x) + noise, "a": a, "x": x, "z": z, "e": e})
    lacking = rng.random(n) < expit(x - 1)
    return data.assign(site=rng.integers(80, size=n), w=rng.uniform(0.5, 2, n), lacking=lacking)


def tilt(data, population):
    e = data["e"]
    return {"treated": e, "control": 1 - e, "overlap": e * (1 - e), "unlabeled": data["lacking"]}[
        population
    ]


def is_near(row, truth, name="effect"):
    return abs(row[name] - truth) < 3 * row["se"] < 0.5


@pytest.mark.parametrize("population", ["treated", "control", "overlap", "unlabeled"])
@pytest.mark.parametrize("feature", ["alone", "cluster", "weights", "gaps", "known", "no arm"])
def test_the_effect_is_of_the_named_population(population, feature):
    data = cohort()
    if population == "unlabeled" or feature == "no arm":
        data["y"] = data["y"].mask(data["lacking"])
    if feature == "no arm":
        data["a"] = data["a"].mask(data["lacking"])
    if feature == "gaps":
        data["z"] = data["z"].mask(data.index % 7 == 0)
    options = {"cluster": {"cluster": "site"}, "weights": {"weights": "w"}}
    options = (options | {"known": {"propensity": "e"}}).get(feature, {})
    found = ssitr.effects(FORMULA, data, population=population, **QUICK, **options)
    row = found.average().iloc[0]
    assert is_near(row, np.average(0.5 + data["x"], weights=tilt(data, population)))
    assert row["population"] != "all"
    assert row["population"] in found.summary().as_text()


def test_with_no_covariate_but_a_stratum_the_treated_standardise_it():
    data = cohort(2000).assign(high=lambda rows: rows["x"] > 0)
    found = ssitr.effects("y ~ a | high", data, population="treated", rng=0).average().iloc[0]
    cells = data.groupby(["high", "a"])["y"].agg(["mean", "size"]).unstack()
    by_hand = np.average(cells["mean", 1] - cells["mean", 0], weights=cells["size", 1])
    assert found["effect"] == pytest.approx(by_hand, abs=0.1 * found["se"])


def test_the_treated_need_no_overlap_among_rows_that_are_never_treated():
    data = cohort(4000)
    never = data["z"] > 0.5
    data.loc[never, "y"] = (data["x"] + 4 * data["z"])[never]
    data.loc[never, "a"] = 0
    row = ssitr.effects(FORMULA, data, population="treated", **QUICK).average().iloc[0]
    assert is_near(row, 0.5 + data["x"][data["a"] == 1].mean())


def test_with_many_arms_the_treated_are_those_of_any_arm_but_the_first():
    data = cohort()
    data["a"] *= 1 + data.index % 2
    table = ssitr.effects(FORMULA, data, population="treated", **QUICK).average()
    truth = 0.5 + data["x"][data["a"] > 0].mean()
    assert all(is_near(row, truth) for _, row in table.iterrows())


def test_a_censored_outcome_has_its_effect_in_the_treated():
    data, rng = cohort(4000), np.random.default_rng(1)
    rates = np.exp(-np.outer(data["x"].clip(-1, 1), [0, 1]))
    time, seen = rng.exponential(1 / rates[data.index, data["a"]]), rng.exponential(3, len(data))
    data = data.assign(t=np.minimum(time, seen), died=time <= seen)
    options = {"horizon": 1, "estimand": "survival", "population": "treated"}
    row = ssitr.effects("Surv(t, died) ~ a | x", data, **QUICK, **options).average().iloc[0]
    assert is_near(row, np.diff(np.exp(-rates))[data["a"] == 1].mean())


@pytest.mark.parametrize("call", [ssitr.fit, ssitr.fit_tree])
def test_a_rule_is_learned_and_valued_in_the_target(call, tmp_path):
    rng = np.random.default_rng(0)
    x, a = rng.normal(size=3000), rng.integers(2, size=3000)
    trial = pd.DataFrame({"y": a * (x**2 - 1 - 0.3 * x) + rng.normal(size=3000), "a": a, "x": x})
    target = pd.DataFrame({"x": rng.normal(1, 0.7, 2000)})
    options = {"unlabeled": target, "population": "unlabeled", "propensity": 0.5}
    rule = call("y ~ a | x", trial, **QUICK, **options)
    effect = target["x"] ** 2 - 1 - 0.3 * target["x"]
    value = (effect * np.asarray(rule.predict(target), float)).mean()
    assert value > 0.9 * effect.clip(0).mean()
    assert is_near(rule.value().iloc[0], value, "value")
    rule.save(tmp_path / "rule.json")
    pd.testing.assert_frame_equal(ssitr.load(tmp_path / "rule.json").value(), rule.value())


def test_a_rule_fixed_in_advance_is_valued_in_the_population():
    data = cohort()
    table = ssitr.evaluate(FORMULA, data, 1, population="control", **QUICK)
    assert is_near(table.iloc[0], (2 * data["x"] + data["z"] + 0.5)[data["a"] == 0].mean(), "value")


@pytest.mark.filterwarnings("ignore::ssitr.SsitrWarning")
def test_it_says_where_the_trial_does_not_reach():
    trial, target = cohort(1000).query("x < 1"), cohort(1000, seed=1)[["x", "z"]] + [1, 0]
    found = ssitr.effects(FORMULA, trial, unlabeled=target, population="unlabeled", **QUICK)
    assert "do not reach" in " ".join(found.summary().as_text().split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"population": "everyone"}, "`population`"),
        ({"population": "unlabeled"}, "unlabeled"),
    ],
)
def test_a_population_that_is_not_there_is_refused(options, cause):
    with pytest.raises(ssitr.SsitrError, match=cause):
        ssitr.effects(FORMULA, cohort(300), **options)


def test_fusion_refuses_a_population_by_name():
    data = cohort(600)
    with pytest.raises(ssitr.SsitrError, match="`population`"):
        ssitr.fuse(FORMULA, data.assign(a=data.index % 4), population="treated")
