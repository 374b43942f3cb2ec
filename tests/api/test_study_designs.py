"""Designs that real studies have, each against its truth or a textbook's analysis."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import ssitr
from benchmarks.study import layouts


def average(formula, data, **options):
    return ssitr.effects(formula, data, **{"rng": 0, "n_repeats": 1} | options).average().iloc[0]


def clustered_least_squares(formula, data, cluster):
    fitted = smf.ols(formula, data).fit(cov_type="cluster", cov_kwds={"groups": data[cluster]})
    return fitted.params["a"], fitted.bse["a"]


def site_cohort(seed=0):
    """A site's level raises both its use of treatment and its outcomes; there is no effect."""
    rng, site = np.random.default_rng(seed), np.arange(1800) // 60
    level, (x, noise) = rng.normal(size=30)[site], rng.normal(size=(2, 1800))
    a = 1 * (rng.random(1800) < expit(level))
    return pd.DataFrame({"site": site, "x": x, "a": a, "y": x + level + noise})


def classes(seed=0):
    """Schools of three classes; the arm and a teacher's experience are the class's."""
    rng, room = np.random.default_rng(seed), np.arange(120 * 17) // 17
    a, experience = rng.integers([[2], [25]], size=(2, 120))[:, room]
    level = 0.5 * rng.normal(size=40)[room // 3] + 0.3 * rng.normal(size=120)[room]
    data = pd.DataFrame({"school": room // 3, "a": a, "experience": experience})
    return data.assign(x=(x := rng.normal(size=len(a))), y=x + level + rng.normal(size=len(a)))


@pytest.mark.parametrize("cluster", ["site", "region"])
def test_a_held_out_site_keeps_its_fixed_effect(cluster):
    data = site_cohort().assign(region=lambda rows: rows["site"] // 2)
    found = average("y ~ a | x", data, adjust="C(site)", cluster=cluster)
    estimate, se = clustered_least_squares("y ~ a + x + C(site)", data, cluster)
    assert found["effect"] == pytest.approx(estimate, abs=se)
    assert found["se"] < 1.25 * se


def test_a_rule_gains_nothing_from_site_effects():
    options = {"adjust": "C(site)", "cluster": "site", "n_repeats": 1, "rng": 0}
    gains = ssitr.fit_tree("y ~ a | x", site_cohort(1), **options).value().iloc[1:]
    assert (gains["gain"].abs() < 0.15).all()


@pytest.mark.parametrize("adjust", [None, "C(school)"])
def test_classes_within_schools_are_near_clustered_least_squares(adjust):
    data = classes()
    found = ssitr.effects(
        "y ~ a | x + experience", data, adjust=adjust, cluster="school", n_repeats=1, rng=0
    )
    formula = f"y ~ a + x + experience + {adjust or 1}"
    estimate, se = clustered_least_squares(formula, data, "school")
    assert found.average()["effect"].item() == pytest.approx(estimate, abs=se)
    assert found.average()["se"].item() < 1.25 * se
    assert found.diagnostics().overlap["effective_rows"].min() > 700


def test_the_weights_of_the_diagnostics_are_those_of_the_estimate():
    found = ssitr.effects("y ~ a | x", site_cohort(), adjust="C(site)", cluster="site", n_repeats=1)
    weights = found.analysis.scores.weights
    effective = weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)
    assert found.diagnostics().overlap["effective_rows"].to_numpy() == pytest.approx(effective)


def test_oversampled_cases_lend_the_controls_no_variance():
    rng = np.random.default_rng(0)
    a, x = rng.integers(2, size=30_000), rng.normal(size=30_000)
    y = 1 * (rng.random(len(a)) < np.where(a, 0.007, 0.015))
    data = pd.DataFrame({"y": y, "a": a, "x": x, "w": np.where(y, 1, 50)})
    data = data[(y == 1) | (rng.random(len(a)) < 0.02)]
    found = average("y ~ a | x", data, weights="w", propensity=0.5)
    assert found["se"] == pytest.approx(0.0014, rel=0.25)
    assert found["lower"] < -0.008 < found["upper"] < 0


@pytest.mark.parametrize("seed", range(4))
def test_a_pair_matched_trial_is_accepted(seed):
    rng, village = np.random.default_rng(seed), np.arange(2000) // 50
    a, (u, v) = (rng.integers(2, size=20)[village // 2] + village) % 2, rng.normal(size=(2, 40))
    data = pd.DataFrame({"pair": village // 2, "a": a, "u": u[village], "v": v[village]})
    data["y"] = data["u"] + rng.normal(size=2000)
    found = average("y ~ a | 1", data, adjust="u + v", cluster="pair", propensity=0.5)
    assert abs(found["effect"]) < 3 * found["se"] < 0.3


@pytest.mark.parametrize("known_for_all", [True, False])
def test_labeling_by_arm_and_covariate_contradicts_no_propensity(known_for_all):
    rng = np.random.default_rng(0)
    chance, x = rng.choice([1 / 2, 2 / 3], 3000), rng.normal(size=3000)
    a = 1 * (rng.random(3000) < chance)
    data = pd.DataFrame({"y": a * x + rng.normal(size=3000), "a": a, "x": x, "p": chance})
    data.loc[rng.random(3000) > expit(1 - 1.5 * a * x), ["y"] if known_for_all else ["y", "p"]] = (
        None
    )
    found = average("y ~ a | x", data, propensity="p")
    assert found["lower"] < 0 < found["upper"]


def gap_cohort(confounding=1.0, n=4000):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, n))
    a = 1 * (rng.random(n) < expit(confounding * x))
    data = pd.DataFrame({"y": x + noise, "a": a, "x": x, "z": z, "site": np.arange(n) % 50})
    return data.assign(x=data["x"].mask(rng.random(n) < 0.3))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a | x", {}),
        ("y ~ a | z", {"adjust": "x", "cluster": "site"}),
        ("y ~ a | cut(x, c(-Inf, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, Inf))", {}),
        ("Surv(exp(y), z > -1) ~ a | x", {"horizon": 2}),
        ("y ~ a | x", {"surrogates": "z"}),
    ],
)
def test_a_confounder_with_gaps_gives_no_effect_and_no_heterogeneity(formula, options):
    data = gap_cohort()
    if "surrogates" in options:
        data["y"] = data["y"].where(data["site"] < 30)
    found = ssitr.effects(formula, data, rng=0, n_repeats=1, **options)
    effect, se = found.average()[["effect", "se"]].iloc[0]
    assert abs(effect) < 2.5 * se
    assert found.heterogeneity().pvalue > 0.01
    assert found.nobs == data["y"].count()
    assert "hide a confounder" in found.account.describe()
    assert found.predict(data.assign(x=np.nan).head(1))["effect"].abs().item() < 0.15


def test_rows_that_lack_a_confounder_still_count_in_the_mean_outcome():
    data = gap_cohort()
    data["y"] += 2 * data["x"].isna()
    values = ssitr.fit("y ~ a | x", data, n_resamples=0, rng=0).value()["value"]
    assert values["observed"] == pytest.approx(data["y"].mean())
    assert values.to_numpy() == pytest.approx(data["y"].mean(), abs=0.1)


def test_gaps_in_a_covariate_that_does_not_confound_cost_no_rows():
    found = ssitr.effects("y ~ a | x", gap_cohort(confounding=0), rng=0)
    assert found.diagnostics().overlap["effective_rows"].sum() > 3950


def test_the_best_of_many_equal_arms_is_held_out_too():
    def gain(seed):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"y": rng.normal(size=500), "a": np.arange(500) % 10})
        data["x"] = rng.normal(size=500)
        tree = ssitr.fit_tree("y ~ a | x", data, depth=0, fuse=False, n_repeats=1, rng=seed)
        return tree.value().loc["observed", "gain"]

    assert np.mean([gain(seed) for seed in range(15)]) < 0.1  # The best arm's own lead is 0.21.


@pytest.mark.parametrize("formula", ["Surv(t, died) ~ a | x + late", "Surv(t, died) ~ a | x"])
def test_nothing_is_claimed_of_rows_that_were_all_censored_early(formula):
    rng = np.random.default_rng(0)
    (late, a), x, death = (
        rng.integers(2, size=(2, 600)),
        rng.normal(size=600),
        rng.exponential(4, 600),
    )
    end = np.where(late, rng.uniform(0, 1.5, 600), rng.uniform(3, 10, 600))
    data = pd.DataFrame({"t": np.minimum(death, end), "died": death <= end, "a": a, "x": x})
    found = ssitr.effects(formula, data := data.assign(late=late), horizon=5, n_repeats=1, rng=0)
    assert found.by("late")["effect"].isna().tolist() == [False, True]
    if "late" in formula:
        assert found.average()["population"].item() == "all but late > 0"
        assert set(found.value()["population"]) == {"all but late > 0"}
        assert found.predict(data)["upper"].eq(5).equals(data["late"] == 1)


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_die_before_the_horizon_stay_in_the_population(seed):
    data = ssitr.datasets.CensoredDesign(2).sample(1000, rng=seed)
    options = {"horizon": 2, "estimand": "survival"}
    assert "population" not in average("Surv(time, event) ~ a | x1 + x2", data, **options)


def test_censoring_may_depend_on_a_surrogate():
    rng, n = np.random.default_rng(0), 12_000
    (s, x), a = rng.normal(size=(2, n)), rng.integers(2, size=n)
    death, end = rng.exponential(1 / np.array([0.3 * np.exp(s), 0.05 + 0.4 * a * (s > 0)]))
    data = pd.DataFrame({"t": np.minimum(death, end), "died": death <= end, "a": a, "x": x, "s": s})
    ignored, used = (
        average("Surv(t, died) ~ a | x", data, horizon=5, surrogates=given) for given in (None, "s")
    )
    assert used["lower"] < 0 < used["upper"]
    assert ignored["lower"] > 0


@pytest.mark.default_repeats
def test_repeats_leave_little_to_the_seed():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 3)), columns=["x1", "x2", "x3"])
    data["a"] = rng.integers(2, size=300)
    data["y"] = data.eval("x3 + 0.4 * a * x1") + rng.normal(size=300)

    def spread(repeats):
        fits = (
            ssitr.effects("y ~ a | x1 + x2 + x3", data, n_repeats=repeats, rng=s) for s in range(5)
        )
        rows = pd.DataFrame([each.value().loc["all 0"] for each in fits])
        return rows["gain"].std() / rows["gain_se"].mean()

    assert spread(None) < min(spread(1), 0.15)


@pytest.mark.parametrize("repeats", [0, 1.5, "many", 1000])
def test_a_wrong_number_of_repeats_is_refused(repeats):
    with pytest.raises(ssitr.SsitrError, match="n_repeats"):
        ssitr.effects("y ~ a | x", site_cohort(), n_repeats=repeats)


def test_a_pool_beyond_the_labeled_rows_widens_the_interval_to_its_truth():
    rng = np.random.default_rng(0)
    x, a = np.r_[rng.normal(size=1000), rng.normal(2, size=4000)], rng.integers(2, size=5000)
    effect = np.maximum(x - 1.5, 0) ** 2 / 2
    data = pd.DataFrame({"y": x + a * effect + rng.normal(size=5000), "a": a, "x": x})
    found = average("y ~ a | x", data[:1000], unlabeled=data[["x"]][1000:], propensity=0.5)
    assert found["lower"] < effect.mean() < found["upper"]


@pytest.mark.parametrize("cell", layouts.CELLS[1::2])
def test_each_layout_gives_estimates_near_its_truth(cell):
    rows = pd.DataFrame(layouts.measure(cell, "fit", np.random.default_rng(0), n_repeats=1))
    assert ((rows["estimate"] - rows["truth"]).abs() <= 3.5 * rows["se"] + 1e-9).all()
