from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

import ssitr
from ssitr.results.storage import dumps, loads

FORMULA = "y ~ a | x1 + x2"


def trial(n=600, seed=0, arms=2):
    """The effect of arm k is k (1 + x1 + w), of which w is no covariate of the formula."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x1", "x2", "w"])
    data["a"], data["sex"] = rng.integers(arms, size=n), rng.choice(["f", "m"], n)
    noise = rng.normal(size=n)
    return data.assign(y=data["x2"] + data["a"] * (1 + data["x1"] + data["w"]) + noise)


@pytest.mark.parametrize("maximize", [True, False])
def test_the_average_is_the_difference_of_two_values(maximize):
    data, options = trial(), {"cost": 0.3, "maximize": maximize, "rng": 1}
    value = ssitr.evaluate(FORMULA, data, 1, **options)
    average = ssitr.effects(FORMULA, data, **options).average().loc[1]
    assert average["effect"] == pytest.approx(value["value"].diff()["all 1"], abs=1e-10)
    assert average["se"] == pytest.approx(value.loc["all 0", "gain_se"], rel=1e-8)


def test_a_prediction_uses_the_confounders_or_else_averages_over_them():
    found = ssitr.effects(FORMULA, trial(2000), adjust="w", rng=0)
    new = pd.DataFrame({"x1": [0.0, 1.0], "x2": 0.0, "w": [1.0, np.nan]}, index=["p", "q"])
    assert found.predict(new)["effect"].to_dict() == pytest.approx({"p": 2, "q": 2}, abs=0.25)
    assert found.predict(new[["x1", "x2"]])["effect"].tolist() == pytest.approx([1, 2], abs=0.25)


def test_a_prediction_is_net_of_each_rows_price_in_the_outcomes_direction():
    data = trial().assign(price=lambda rows: rows["w"].abs())
    plain = ssitr.effects(FORMULA, data, rng=0).predict(data)["effect"]
    for maximize, sign in {True: -1, False: 1}.items():
        found = ssitr.effects(FORMULA, data, cost="price", maximize=maximize, rng=0)
        assert np.allclose(found.predict(data)["effect"], plain + sign * data["price"], atol=1e-6)


@pytest.mark.parametrize("model", [None, LinearRegression()])
def test_many_arms_have_a_block_each_against_the_reference(model):
    data = trial(1500, arms=3)
    found = ssitr.effects(FORMULA, data, reference=1, outcome_model=model, rng=0)
    effects = found.predict(pd.DataFrame({"x1": [1.0], "x2": 0.0})).xs("effect", axis=1, level=1)
    assert effects.iloc[0].to_dict() == pytest.approx({0: -2, 2: 2}, abs=0.5)
    assert found.average()["effect"].to_dict() == pytest.approx({0: -1, 2: 1}, abs=0.35)
    assert found.by("I(x1 > 0)").loc[("I(x1 > 0)", 1, 2), "effect"] == pytest.approx(1.8, abs=0.5)
    assert found.projection("w").loc[(0, "w"), "coef"] == pytest.approx(-1, abs=0.35)
    assert found.ranking().groups["effect"].iloc[0] > 1


def test_patients_intervals_allow_for_shrunk_and_omitted_terms():
    covered = []
    for seed in range(15):
        design = ssitr.datasets.random_design(seed, n=500, pool=0, size="strong")
        found = ssitr.effects(design.formula, design.sample(seed), rng=0, **design.options)
        limits, effect = found.predict(design.population[:500]), design.effect[:500]
        covered.append((limits["lower"] < effect) & (effect < limits["upper"]))
    assert np.mean(covered) > 0.88


def test_copies_within_a_cluster_do_not_narrow_the_intervals():
    data = trial(300).assign(site=np.arange(300))
    one = ssitr.effects(FORMULA, data, rng=0)
    copies = ssitr.effects(FORMULA, pd.concat([data] * 4), cluster="site", rng=0)
    for report in (lambda f: f.by("sex"), lambda f: f.projection(), lambda f: f.predict(data)):
        widths = [report(each).eval("upper - lower").mean() for each in (one, copies)]
        assert 0.8 < widths[1] / widths[0] < 2


def test_subgroups_average_to_the_whole_and_their_test_compares_them():
    found = ssitr.effects(FORMULA, trial(), rng=0)
    table = found.by("sex + cut(x1, 3) + sex:I(w > 0)")
    for _, term in table.groupby("term"):
        assert term["effect"] @ term["n"] / 600 == pytest.approx(found.average().loc[1, "effect"])
    sex = table.loc["sex"]
    z = sex["effect"].diff().iloc[1] / np.hypot(*sex["se"])
    assert sex["interaction_pvalue"].iloc[0] == pytest.approx(2 * norm.sf(abs(z)), abs=0.005)
    assert table.loc["cut(x1, 3)", "interaction_pvalue"].iloc[0] < 0.001


def test_a_p_value_is_the_level_at_which_the_interval_reaches_zero():
    data = trial(80).assign(y=lambda rows: np.exp(rows["y"] / 2))
    found = ssitr.effects(FORMULA, data, rng=0)
    for term, p_value in found.projection("x2 + w + sex")["pvalue"].items():
        limits = found.projection("x2 + w + sex", p_value).loc[term, ["lower", "upper"]]
        assert limits.abs().min() < 1e-4


def test_a_subgroup_with_nobody_on_an_arm_has_no_effect():
    data = trial()
    data.loc[data.index[data["a"] == 1][:5], "sex"] = "x"
    table = ssitr.effects(FORMULA, data, rng=0).by("sex").loc["sex"]
    assert table["effect"].isna().to_dict() == {"f": False, "m": False, "x": True}
    assert table["interaction_pvalue"].notna().all()


def test_unlabeled_rows_sharpen_subgroups_only_where_they_have_the_variable():
    data = trial(3000).assign(y=lambda rows: rows["y"] + 4 * rows["a"] * rows["x2"])
    labeled, pool = data[:300], data[300:].drop(columns="y")
    errors = [
        ssitr.effects(FORMULA, labeled, unlabeled=rows, rng=0).by("sex")["se"].mean()
        for rows in (None, pool.drop(columns="sex"), pool)
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)
    assert errors[2] < 0.7 * errors[0]


def test_editing_the_data_after_the_fit_changes_no_subgroup():
    data = trial()
    found, before = ssitr.effects(FORMULA, data, rng=0), ssitr.effects(FORMULA, trial(), rng=0)
    data["sex"] = data["sex"].sort_values().to_numpy()
    pd.testing.assert_frame_equal(found.by("sex"), before.by("sex"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda found: found.by("x1"), r"cut\(x1, 3\)"),
        (lambda found: found.by("I(y > 0)"), "before treatment"),
        (lambda found: found.by("sexx"), "Did you mean 'sex'"),
        (lambda found: found.by(""), "names no variable"),
        (lambda found: found.projection("x1 + I(2 * x1)"), "collinear"),
        (lambda found: found.value(budget=20), "such as 0.2"),
        (lambda found: found.sensitivity("w"), "'x1'"),
        (lambda found: found.sensitivity().bounds(0.1, 1), "below 1"),
    ],
)
def test_bad_arguments_name_the_remedy(call, message):
    with pytest.raises(ssitr.SsitrError, match=message):
        call(ssitr.effects(FORMULA, trial(100), rng=0))


def test_heterogeneity_with_no_slope_is_found_by_the_ranking():
    data = trial(1500).assign(y=lambda rows: rows["w"] + rows["a"] * rows["x1"] * rows["x2"])
    found = ssitr.effects(FORMULA, data, rng=0)
    test, ranking = found.heterogeneity(), found.ranking()
    assert test.pvalue < 1e-6 < test.slopes
    assert ranking.autoc["lower"] > 0
    assert ranking.groups["effect"].is_monotonic_decreasing
    assert ranking.curve["gain"].iloc[-1] == pytest.approx(ranking.groups["effect"].mean())


def test_no_fold_is_ranked_by_its_own_or_later_outcomes():
    data = trial()
    first = ssitr.effects(FORMULA, data, propensity=0.5, rng=0).analysis
    folds = first.scorer.predicted_in_sequence()[0]
    changed = data.assign(y=data["y"] + (folds >= 2) * data["a"] * data["x2"])
    second = ssitr.effects(FORMULA, changed, propensity=0.5, rng=0).analysis
    same = np.isclose(first.ranked.predicted, second.ranked.predicted).all(axis=1)
    assert np.array_equal(same, first.ranked.folds <= 2)


def test_a_budget_is_spent_on_those_who_benefit_most():
    found = ssitr.effects(FORMULA, trial(3000), rng=0)
    free, limited = found.value(), found.value(budget=0.2)
    assert free.loc["all 0", "gain"] == pytest.approx(norm.cdf(1) + norm.pdf(1), abs=0.15)
    assert limited.loc["random", "gain"] == pytest.approx(norm.pdf(norm.ppf(0.8)), abs=0.07)
    none, everyone, random = limited.loc[["all 0", "all 1", "random"], "value"]
    assert 0.195 < (random - none) / (everyone - none) <= 0.2 + 1e-9


@pytest.mark.parametrize("trait", [{"censoring": "rmst"}, {"surrogate": 0.9, "pool": 2}])
def test_other_endpoints_give_the_true_effects(trait):
    plain = {"n": 1500, "p": 3, "size": "strong", "allocation": 0.5, "pool": 0}
    design = ssitr.datasets.random_design(5, **plain | trait)
    data = design.sample(1)
    data["sex"] = pd.Series(["f", "m"] * len(data)).where(data.iloc[:, 0].notna())
    found = ssitr.effects(design.formula, data, rng=0, **design.options)
    average = found.average(0.001).loc[1]
    assert average["lower"] < design.effect.mean() < average["upper"]
    assert (
        np.corrcoef(found.predict(design.population[:999])["effect"], design.effect[:999]).min()
        > 0.6
    )
    assert found.by("sex")["n"].sum() == 1500
    assert found.heterogeneity().pvalue < 0.01


def test_a_loaded_result_gives_what_it_had_computed():
    data = trial()
    found = ssitr.effects(FORMULA, data, adjust="w", rng=0)
    loaded = loads(dumps(found))
    for report in (
        lambda f: f.predict(data),
        lambda f: f.predict(data[["x1", "x2"]]),
        lambda f: f.value(),
        lambda f: f.ranking().curve,
        lambda f: f.sensitivity().bounds(0.1, 0.1),
    ):
        pd.testing.assert_frame_equal(report(loaded), report(found))
    for needs_rows in ("by", "projection", "sensitivity"):
        with pytest.raises(ssitr.SsitrError, match="no patient rows"):
            getattr(loaded, needs_rows)("x1")


@pytest.mark.parametrize("fit", [partial(ssitr.fit, n_resamples=10), ssitr.fit_tree])
def test_a_rule_shares_its_scores_and_model_with_its_effects(fit):
    data = trial()
    rule = fit(FORMULA, data, cost=1.0, rng=0)
    assert "effect" not in loads(dumps(rule, complete=False)).recommend(data)
    effect = rule.effects().average().loc[1, "effect"]
    assert effect == pytest.approx(rule.value()["value"].diff()["all 1"], abs=1e-10)
    predicted = rule.effects().predict(data)
    pd.testing.assert_frame_equal(rule.recommend(data)[list(predicted)], predicted)
    assert np.allclose(rule.sensitivity().table["gain"], rule.value()["gain"].iloc[2:])


def test_a_tree_over_many_arms_gives_the_effect_of_what_it_recommends():
    tree = ssitr.fit_tree(FORMULA, trial(1500, arms=3), fuse=False, rng=0)
    given = tree.recommend(pd.DataFrame({"x1": [-2.5, 1.0], "x2": 0.0}))
    assert given["treatment"].tolist() == [0, 2]
    assert given["effect"].tolist() == pytest.approx([0, 4], abs=0.5)


def test_a_summary_gives_the_gap_to_the_unrestricted_rule_and_a_cohorts_sensitivity():
    data = trial(1500).assign(y=lambda rows: rows["w"] + rows["a"] * (rows["x1"] ** 2 - 1))
    rule = ssitr.fit(FORMULA, data, propensity=0.5, n_resamples=0, rng=0)
    gap = rule.effects().value().loc["rule", "value"] - rule.value().loc["rule", "value"]
    text = " ".join(str(rule.summary()).split())
    assert gap > 0.1
    assert f"gains {gap:.4f} (" in text
    assert "hidden confounder" not in text
    assert "hidden confounder" in " ".join(str(ssitr.effects(FORMULA, data).summary()).split())


def test_no_limit_of_a_risk_difference_exceeds_one():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=60), "a": np.arange(60) % 2})
    data["y"] = rng.random(60) < 0.1 + 0.8 * data["a"]
    found = ssitr.effects("y ~ a | x", data, propensity=0.5, rng=0)
    for table in (found.by("cut(x, 4)"), found.ranking().groups, found.predict(data)):
        assert (table["upper"].dropna() <= table["effect"].dropna().clip(lower=1)).all()


def test_every_report_counts_the_large_weights_that_no_row_drew():
    data = trial().assign(everyone="all", p=lambda rows: norm.cdf(2 * rows["x1"]).clip(1e-3, 0.999))
    data["a"] = 1 * (np.random.default_rng(1).random(len(data)) < data["p"])
    data["y"] = data["x2"] + data["a"] + data["w"]
    found = ssitr.effects(FORMULA, data, propensity="p", rng=0)
    se = found.average()["se"].item()
    assert found.by("everyone")["se"].item() == pytest.approx(se, rel=0.05)
    assert found.projection("1")["se"].item() == pytest.approx(se, rel=0.05)
    assert found.ranking().curve["gain_se"].iloc[-1] == pytest.approx(se, rel=0.25)


def test_folds_that_lack_a_rare_arm_still_rank():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100, 2)), columns=["x", "y"]).assign(a=np.arange(100) < 2)
    for seed in range(3):
        found = ssitr.effects("y ~ a | x", data, rng=seed)
        assert np.isfinite(found.ranking().curve["gain"]).all()
