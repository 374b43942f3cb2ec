import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import ssitr
from ssitr.design.rows import surrogates

FORMULA = "y ~ a | x1 + x2"
OPTIONS = {"propensity": 0.5, "rng": 0}
N = 300


def records(size=11 * N, noise=0.5, seed=0):
    """Both arms have mean 0, and the best rule treats where x1 is positive."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(size, 2)), columns=["x1", "x2"])
    a = rng.integers(2, size=size)
    y = (a - 0.5) * rows["x1"] + rng.normal(size=size)
    return rows.assign(a=a, y=y, s=y + noise * rng.normal(size=size))


def labeled(rows, n=N):
    return rows.assign(y=rows["y"].where(np.arange(len(rows)) < n))


def fit(rows, **options):
    return ssitr.fit(FORMULA, rows, **{"n_resamples": 0} | OPTIONS | options)


@pytest.fixture(scope="module")
def rule():
    return fit(labeled(records()), surrogates="s", n_resamples=100)


def test_a_good_surrogate_cuts_the_variance_and_says_so(rule):
    plain = fit(labeled(records()), n_resamples=100)
    assert ((plain.value() / rule.value())["gain_se"].iloc[1:] ** 2 > 2.5).all()
    assert rule.bse["x2"] < 0.75 * plain.bse["x2"]
    assert rule.values().se_without_surrogates == pytest.approx(plain.values().se[0], rel=0.1)
    assert "The surrogates cut the standard error" in rule.summary().as_text()


def test_only_rows_with_an_outcome_count_as_labeled(rule):
    assert rule.nobs == rule.freedom + 1 == rule.diagnostics().overlap["rows"].sum() == N
    assert rule.values().freedom[2:].max() < 0.6 * N


def test_a_useless_surrogate_costs_little():
    rows = labeled(records(noise=1e3))
    found, plain = fit(rows, surrogates="s"), fit(rows)
    np.testing.assert_allclose(found.value()["se"], plain.value()["se"], rtol=0.04)
    assert found.predict(rows).eq(plain.predict(rows)).mean() > 0.9
    assert "The surrogates bought nothing" in found.summary().as_text()


def test_surrogates_change_nothing_where_all_rows_are_labeled():
    rows = records(N)
    pd.testing.assert_frame_equal(fit(rows, surrogates="s").value(), fit(rows).value())


def test_labeling_may_depend_on_the_surrogate():
    rows = records()
    priority = rows["s"] + np.random.default_rng(1).logistic(size=len(rows))
    rows = labeled(rows.iloc[np.argsort(-priority)], 600)
    used, ignored = (ssitr.evaluate(FORMULA, rows, 1, surrogates=s, **OPTIONS) for s in ("s", None))
    assert ((used["lower"] < 0) & (used["upper"] > 0)).all()
    assert (ignored["lower"] > 0).all()


def test_a_surrogate_that_sicker_patients_lack_leaves_no_bias():
    rows = records()
    rows = labeled(rows.assign(s=rows["s"].where(rows["y"] > -0.5)))
    value = ssitr.evaluate(FORMULA, rows, 1, surrogates="s", **OPTIONS)
    assert ((value["lower"] < 0) & (value["upper"] > 0)).all()


def test_a_large_pool_is_thinned_whatever_its_order(monkeypatch):
    monkeypatch.setattr(surrogates, "_FEWEST_KEPT", 25_000)
    rows = labeled(records(40_000), 200)
    one, other = (fit(each, surrogates="s") for each in (rows, rows[::-1]))
    np.testing.assert_allclose(one.params, other.params, atol=1e-6)
    assert "used in 25,000 unlabeled rows" in one.account.describe()
    assert one.identified


def test_groups_of_arms_keep_their_costs():
    rows = records()
    rows = labeled(rows.assign(a=np.where(rows["a"], "c", np.resize(["a", "b"], len(rows)))))
    options = {"fuse": {"a": "ab", "b": "ab", "c": "c"}, "surrogates": "s", "rng": 0}
    free, priced = (
        ssitr.fit_tree(FORMULA, rows, cost={"a": 0, "b": b, "c": 0}, **options) for b in (0, 0.4)
    )
    np.testing.assert_allclose((free.value() - priced.value())["value"][2:], [0.2, 0], atol=0.03)
    assert len(priced.scores) == N


@pytest.mark.parametrize("entry", [ssitr.fit, ssitr.fit_tree])
@pytest.mark.parametrize("used", [None, "s"])
def test_a_plan_forecasts_what_the_labels_then_give(entry, used, tmp_path):
    options, ratios = OPTIONS | {"surrogates": used}, []
    for rows in (records(6 * N, seed=seed) for seed in range(3)):
        entry(FORMULA, labeled(rows), **options).save(tmp_path / "rule.json")
        plan = ssitr.load(tmp_path / "rule.json").plan_labels(3 * N).iloc[0]
        later = entry(FORMULA, labeled(rows, plan["labels"]), **options).value()
        ratios.append(plan["gain_se"] / later.loc[plan["against"], "gain_se"])
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def test_a_plan_starts_from_the_present_and_goes_on_with_new_patients(rule):
    plan = rule.plan_labels([0, 10 * N, 43 * N])
    assert plan["gain_se"].iloc[0] == pytest.approx(
        rule.value()["gain_se"][plan["against"].iloc[0]]
    )
    assert plan["gain_se"].iloc[2] == pytest.approx(plan["gain_se"].iloc[1] / 2)
    assert plan["chance"].min() > 0.99


def test_more_labels_raise_the_chance_of_showing_a_doubtful_gain():
    rows = records()
    weak = fit(labeled(rows.assign(y=rows["y"] - 0.6 * (rows["a"] - 0.5) * rows["x1"])))
    chance = weak.plan_labels([0, 200, 2000])["chance"]
    assert chance[0] == 0 < chance[200] < chance[2000] < 1


@pytest.mark.parametrize("further", [-1, [1.5], "many", None])
def test_a_plan_needs_counts(rule, further):
    with pytest.raises(ssitr.SsitrError, match="further"):
        rule.plan_labels(further)


def test_a_classifier_is_fitted_to_the_measured_outcomes():
    rows = records(4 * N)
    rows = labeled(rows.assign(y=(rows["y"] > 0).astype(float)))
    rule = fit(rows, surrogates="s", outcome_model=LogisticRegression())
    assert rule.params["x1"] > 0.8
    assert rule.value().loc["all 0", "value"] == pytest.approx(0.5, abs=0.07)
