import pickle
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ssitr
from ssitr import SsitrError
from ssitr.datasets import two_arm
from ssitr.rules.linear.learn import METHODS
from ssitr.scores.thinning import thin

FORMULA = "y ~ a | x1 + x2 + x3 + x5"
DATA = two_arm("K").sample(300, 400, rng=0)
REAL = {
    "actg175_two_arm": "cd496 ~ ddi | hemo + homo + drugs + race + gender + str2 + symptom"
    " + scale(age) + scale(wtkg) + scale(cd40) + scale(cd80)",
    "nhefs": "wt82_71 ~ qsmk | sex + race + age + education + smokeintensity + smokeyrs"
    " + exercise + active + wt71",
    "rhc": "survival ~ RHC | age + sex_Female + aps1 + surv2md1 + scoma1 + meanbp1 + pafi1"
    " + paco21 + hrt1 + crea1 + dnr1_Yes + cat1_CHF + cat1_MOSF_Sepsis",
    "esti": "anytest ~ online | age + male + msm + white + partners + imd_decile",
}
every_method = pytest.mark.parametrize("method", METHODS)


def fit(data=DATA, formula=FORMULA, **options):
    return ssitr.fit(formula, data, **{"n_resamples": 0, "rng": 0, "n_jobs": 1} | options)


@pytest.mark.parametrize(
    ("name", "method"),
    [*product(REAL, ["corrected"]), *zip(["nhefs", "esti", "rhc"], METHODS[1:], strict=True)],
)
def test_real_studies_give_a_summary(shared, name, method):
    data = pd.read_csv(shared / "data" / f"{name}.csv")
    res = fit(data, REAL[name], method=method, n_resamples=20)
    text = str(res.summary())
    assert all(word in text for word in [method, *res.params.index, f"{res.recommended[1]:,}"])
    assert res.account.given == len(data) == sum(res.recommended)
    assert res.scaling.length(res.estimate) == pytest.approx(1)
    assert (res.bse > 0).all()


@pytest.mark.parametrize("name", ["S2", "S5", "K", "MR"])
def test_the_default_depends_on_neither_the_seed_nor_the_order_of_rows(name):
    design = two_arm(name)
    data = design.sample(rng=1)
    shuffled = data.sample(frac=1, random_state=0)
    expected = fit(data, design.formula).params
    assert fit(shuffled, design.formula, rng=1).params.values == pytest.approx(expected, abs=1e-6)


@every_method
@pytest.mark.parametrize("name", ["S5", "K"])
def test_units_and_origins_do_not_change_recommendations(name, method):
    data = two_arm(name).sample(rng=2)
    moved = data.assign(x1=data["x1"] * 1e4 + 1e7, x2=data["x2"] / 1e5, y=data["y"] * 1e3 + 1e8)
    expected = fit(data, method=method).predict(data)
    assert fit(moved, method=method).predict(moved).equals(expected)


@every_method
@pytest.mark.parametrize("name", ["S5", "K"])
def test_swapping_the_treated_level_or_the_direction_flips_the_rule(name, method):
    data = two_arm(name).sample(rng=3)
    flipped = pytest.approx(-fit(data, method=method).params, abs=1e-6)
    assert fit(data, method=method, treated=0).params.values == flipped
    assert fit(data, method=method, maximize=False).params.values == flipped


@pytest.mark.parametrize("levels", [(1, 2), (-1, 1), (False, True), ("care", "drug")])
def test_any_coding_of_the_treatment_gives_the_same_rule(levels):
    res = fit(DATA.assign(a=[levels[a] for a in DATA["a"]]))
    assert res.params.equals(fit().params)
    assert res.predict(DATA).tolist() == [levels[a] for a in fit().predict(DATA)]
    assert res.summary().facts["Treated"] == f"a = {levels[1]}"


def test_prediction_is_missing_where_a_covariate_is():
    new = DATA.iloc[:3].set_axis(["p", "p", "q"]).assign(x1=[3, np.nan, -3])
    res = fit(n_resamples=50)
    assert res.predict(new).tolist() == [1, pd.NA, 0]
    assert res.recommend(new).isna().all(axis=1).tolist() == [False, True, False]
    assert res.recommend(new).index.equals(new.index)


def test_agreement_is_low_only_near_the_boundary():
    advice = fit(n_resamples=200).recommend(DATA)
    distance = advice["index"].abs()
    assert advice["agreement"][distance < 0.02].mean() < 0.7
    assert advice["agreement"][distance > 1].mean() > 0.99


@every_method
@pytest.mark.parametrize(
    "formula", [FORMULA, "y ~ a | x1", "y ~ a | x1 - 1", "y ~ a | 0 + C(x5) + x1"]
)
def test_every_method_works_without_unlabeled_rows(formula, method):
    res = fit(DATA.dropna(), formula, method=method, n_resamples=10)
    assert res.params["x1"] > 0.2
    assert "Unlabeled rows" in str(res.summary())


def test_a_separate_pool_is_the_same_as_missing_outcomes():
    pool = DATA.iloc[300:].drop(columns=["y", "a"])
    apart = fit(DATA.iloc[:300], unlabeled=pool, propensity=0.5)
    assert apart.params.values == pytest.approx(fit(propensity=0.5).params)


@pytest.mark.parametrize("pool_has_them", [True, False])
def test_adjusting_removes_confounding_by_a_modifier_outside_the_rule(pool_has_them):
    rng, size = np.random.default_rng(0), 40_000
    x, z = rng.normal(size=(2, size))
    z += x**2 - 1
    a = rng.random(size) < 1 / (1 + np.exp(-0.5 * z))
    # The mean effect given x is x + 0.3 (x**2 - 1) + 0.3, which turns positive at 0.
    data = pd.DataFrame(
        {"x": x, "z": z, "a": a, "y": 2 * z + a * (x + 0.3 * z + 0.3) + rng.normal(size=size)}
    )
    pool = data.iloc[15_000:][["x", "z", "a"] if pool_has_them else ["x"]]
    res = fit(data.iloc[:15_000], "y ~ a | x", unlabeled=pool, adjust="z")
    assert res.params.to_dict() == pytest.approx({"Intercept": 0, "x": 1}, abs=0.12)
    assert res.value().loc["all True", "value"] == pytest.approx(0.3, abs=0.12)


def test_a_cost_is_a_lower_outcome_under_treatment():
    priced, net = fit(cost=0.8), fit(DATA.assign(y=DATA["y"] - 0.8 * DATA["a"]))
    assert priced.params.values == pytest.approx(net.params, abs=1e-3)
    assert (abs(priced.value() - net.value())["value"] < 0.3 * net.value()["se"]).all()
    assert priced.recommended[1] < fit().recommended[1]


def test_values_stay_in_the_outcomes_units_when_lower_is_better():
    lower, higher = fit(DATA.assign(y=-DATA["y"]), maximize=False).value(), fit().value()
    assert lower[["value", "lower"]].values == pytest.approx(-higher[["value", "upper"]].values)
    assert lower["gain"].values == pytest.approx(higher["gain"].values)


def test_observed_care_is_the_mean_outcome_and_gains_are_differences():
    value = fit(DATA.dropna()).value()
    assert value.index.tolist() == ["rule", "observed", "all 0", "all 1"]
    expected = DATA["y"].agg(["mean", "sem"]).values
    assert value.loc["observed", ["value", "se"]].values == pytest.approx(expected)
    assert value["gain"].values == pytest.approx(value["value"].iloc[0] - value["value"].values)


def test_copies_within_a_cluster_add_no_precision():
    data = two_arm("S1").sample(400, 0, rng=0).reset_index()
    copies = pd.concat([data] * 4)
    once, clustered = fit(data, n_resamples=300), fit(copies, cluster="index", n_resamples=300)
    assert (clustered.bse / once.bse).median() == pytest.approx(1, abs=0.2)
    assert (clustered.value()["se"] / once.value()["se"]).median() == pytest.approx(1, abs=0.1)


def test_a_large_pool_is_thinned_with_little_change(monkeypatch):
    design = two_arm("Q")
    data = design.sample(300, 40_000, rng=0)
    thinned = fit(data, design.formula, propensity=0.5, n_resamples=100)
    monkeypatch.setattr("ssitr.scores.cross_fit.thin", partial(thin, least=10**6))
    whole = fit(data, design.formula, propensity=0.5, n_resamples=100)
    assert thinned.params.values == pytest.approx(whole.params, abs=0.02)
    assert 0.9 < (thinned.bse / whole.bse).median() < np.sqrt(2)


@pytest.mark.parametrize(
    ("effect", "statement"),
    [
        (lambda d: 0 * d["x1"], "do not show that either arm is better"),
        (lambda d: 2 + 0 * d["x1"], "favour a = 1"),
        (lambda d: -np.exp(d["x1"]) - 0.5, "favour a = 0"),
    ],
)
def test_data_that_identify_no_rule_get_a_plain_statement(effect, statement):
    data = two_arm("Z").sample(400, 200, rng=0)
    res = fit(data.assign(y=data["y"] + data["a"] * effect(data)), n_resamples=50)
    assert not res.identified
    assert statement in res.summary().sections[0].text
    assert "P>|z|" not in res.summary().tables["Coefficients"]


@every_method
def test_a_constant_outcome_is_said_to_be_constant(method):
    res = fit(DATA.assign(y=DATA["y"] * 0 + 0.1), method=method, n_resamples=10)
    assert "outcome is constant" in str(res.summary())
    assert res.recommended == (700, 0)


def test_the_summary_says_what_unlabeled_rows_bought():
    def account(name):
        design = two_arm(name)
        res = fit(design.sample(rng=0), design.formula, propensity=0.5, n_resamples=100)
        return res.summary().sections[-2].text

    assert "coefficients, the unlabeled rows bought nothing" in account("S1")
    assert "coefficients, the unlabeled rows were worth" in account("Q")
    assert "labeled rows are weighted" in account("MQ")


def test_estimated_propensities_are_clipped_and_counted():
    data = DATA.assign(a=(4 * DATA["x3"] + np.random.default_rng(0).logistic(size=700) > 0) * 1)
    overlap = fit(data).diagnostics().overlap
    assert (overlap["clipped"] > 0).all()
    assert overlap["least"].values == pytest.approx(0.02 * overlap["rows"].values / 300)


@pytest.mark.parametrize(
    "models",
    [
        {"outcome_model": LinearRegression()},
        {"outcome_model": make_pipeline(StandardScaler(), KNeighborsRegressor())},
        {"propensity": LogisticRegression()},
    ],
)
def test_learners_give_a_good_rule_and_are_left_unfitted(models):
    res = fit(n_resamples=5, **models)
    assert res.value().loc["all 1", "gain"] > 0.2
    assert res.params[["x1", "x2"]].min() > 0.4
    assert not hasattr(*models.values(), "n_features_in_")


def test_a_classifier_models_a_binary_outcome():
    design = two_arm("binary")
    data = design.sample(1500, 0, rng=0).astype({"y": bool})
    res = fit(data, design.formula, outcome_model=LogisticRegression())
    assert res.params @ design.params > 0.8
    assert res.value()["value"].between(0, 1).all()


def test_unseeded_forests_give_the_same_numbers_on_any_backend():
    from joblib import parallel_config

    options = {
        "outcome_model": make_pipeline(StandardScaler(), RandomForestRegressor(3)),
        "propensity": RandomForestClassifier(3, max_depth=2),
        "perturbation": "beta",
        "n_resamples": 4,
    }
    with parallel_config(backend="loky"):
        spread = fit(n_jobs=2, **options)
    pd.testing.assert_frame_equal(spread.resamples, fit(n_jobs=1, **options).resamples, atol=0)


def test_a_pickled_rule_summarises_and_predicts_alike():
    res = fit(formula="y ~ a | scale(x1) + x2 + C(x5)", n_resamples=20)
    copy = pickle.loads(pickle.dumps(res))
    assert str(copy.summary()) == str(res.summary())
    assert copy.predict(DATA).equals(res.predict(DATA))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "SS"}, "Choose from 'corrected'"),
        ({"norm": "l1"}, "'standardised', 'raw'"),
        ({"n_resamples": 2.5}, "whole number"),
        ({"n_resamples": 1}, "at least 2"),
        ({"n_jobs": 0}, "number of cores"),
        ({"rng": "seed"}, "non-negative integer"),
        ({"perturbation": "normal"}, "'exponential', 'beta'"),
        ({"labeled_share": 0.5}, "method='weighted'"),
        ({"method": "weighted", "labeled_share": 2}, "from 0 to 1"),
        ({"method": "pooled", "bandwidth": 0}, "positive"),
        ({"outcome_model": "forest"}, "scikit-learn estimator"),
        ({"outcome_model": LinearRegression}, r"LinearRegression\(\)"),
        ({"outcome_model": LogisticRegression()}, "other than 0 and 1"),
        ({"propensity": SVC()}, "predict_proba"),
        ({"formula": "y ~ a | 1"}, "no covariates"),
        ({"cluster": "x5", "formula": "y ~ a | x1"}, "clusters"),
    ],
)
def test_bad_arguments_name_the_remedy(options, message):
    with pytest.raises(SsitrError, match=message):
        fit(**options)


def test_a_handful_of_labeled_rows_fit_and_identify_no_rule():
    assert not fit(DATA.iloc[292:300]).identified


def test_results_refuse_what_they_cannot_give():
    res = fit()
    with pytest.raises(SsitrError, match="n_resamples=500"):
        res.conf_int()
    with pytest.raises(SsitrError, match="between 0 and 1"):
        res.value(alpha=95)
    with pytest.raises(SsitrError, match="5 finite numbers"):
        res.objective([1, 2])


def test_diagnostics_do_not_give_away_a_lone_unlabeled_patient():
    assert fit(DATA.iloc[:301]).diagnostics().labeling["unlabeled"].isna().all()
    means = fit(DATA.iloc[:310]).diagnostics().labeling["unlabeled"]
    assert means.values == pytest.approx(DATA.iloc[300:310][means.index].mean())


def test_the_supervised_search_does_not_talk_itself_into_a_rule():
    def identified(seed):
        data = two_arm("Z").sample(300, 0, rng=seed)
        data["y"] += data["a"] * np.maximum(data["x1"], 0)
        return fit(data, two_arm("Z").formula, method="supervised").identified

    assert sum(map(identified, range(8))) <= 2


def test_outcomes_missing_by_arm_are_not_taken_for_a_gain_from_unlabeled_rows():
    rng = np.random.default_rng(0)
    data = two_arm("Z").sample(3000, 0, rng=0)
    kept = rng.random(3000) < np.where(data["a"] == 1, 0.9, 0.4)
    data["y"] = (data["a"] + rng.normal(size=3000)).where(kept)
    assert fit(data).unlabeled_gain()["efficiency"].iloc[0] == pytest.approx(1, abs=0.1)
