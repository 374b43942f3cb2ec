"""Honest data that strain the models: scarce arms, poor overlap, outliers and few clusters."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ssitr

FORMULA = "y ~ a | x1 + x2"
ROWS = np.arange(200)


def trial(seed=0, effect=2.0, unlabeled=0):
    rng = np.random.default_rng(seed)
    x1, x2, z, noise = rng.normal(size=(4, 200 + unlabeled))
    a = rng.integers(2, size=len(z))
    y = x2 + a * effect * x1 + noise
    y[200:] = np.nan
    return pd.DataFrame({"y": y, "a": a, "x1": x1, "x2": x2, "z": z})


def fit(data, **options):
    return ssitr.fit(FORMULA, data, n_resamples=0, rng=0, n_jobs=1, **options)


def prose(result):
    return " ".join(section.text for section in result.summary().sections)


@pytest.mark.filterwarnings("ignore::ssitr.SsitrWarning")
@pytest.mark.parametrize(
    "arm",
    [lambda d: ROWS < 5, lambda d: d.x1 + 0.15 * d.z > 0],
    ids=["rare arm", "little overlap"],
)
def test_scarce_comparisons_seldom_show_an_effect_that_is_not_there(arm):
    verdicts = [fit(trial(seed, effect=0).assign(a=arm)).evidence().verdict for seed in range(20)]
    assert verdicts.count("none") >= 17


@pytest.mark.filterwarnings("ignore::ssitr.SsitrWarning")
def test_summaries_open_by_saying_that_the_arms_barely_overlap():
    for data, expected in [
        (trial(), False),
        (trial().assign(a=lambda d: d.x1 + 0.15 * d.z > 0), True),
    ]:
        for res in fit(data), ssitr.fit_tree(FORMULA, data, rng=0, n_jobs=1):
            assert (res.summary().sections[0].title == "The arms barely overlap") == expected


@pytest.mark.parametrize(("row", "outlier"), [(3, 999), (300, 999), (300, 1e6)])
def test_an_outlying_covariate_leaves_the_value_and_the_diagnostics_usable(row, outlier):
    data = trial(unlabeled=300)
    clean = fit(data)
    data.loc[row, "x2"] = outlier
    with warnings.catch_warnings(action="error"):
        res = fit(data)
        value = res.value().loc["rule"]
    assert value["value"] == pytest.approx(clean.value().loc["rule", "value"], abs=0.25)
    assert value["se"] < 0.3
    assert 0 <= res.checks().labeling_p_value <= 1
    assert res.diagnostics().overlap["least"].min() > 0.3 or row < 200


def test_one_line_of_large_tumours_does_not_swamp_a_tree_value(shared):
    data = pd.read_csv(shared / "data" / "pdx_crc.csv")
    formula = "shrinkage ~ drug | untreated_response + untreated_log_ttd + volume0 + weight0"
    value = ssitr.fit_tree(formula, data, cluster="line", rng=0, n_jobs=1).value()
    assert value["se"].max() < data["shrinkage"].std() / 2


@pytest.mark.parametrize("alpha", [0.001, 0.05, 0.5])
@pytest.mark.parametrize("effect", [0.4, 2])
def test_a_summary_does_not_doubt_what_its_value_table_claims(effect, alpha):
    res = fit(trial(effect=effect).assign(site=ROWS % 6), cluster="site")
    text = " ".join(section.text for section in res.summary(alpha).sections)
    claims = "does better than giving any one" in text
    assert claims == (res.value(alpha)["gain_lower"].iloc[2:] > 0).all()
    assert ("Better than any one arm" in text) == (res.value()["gain_lower"].iloc[2:] > 0).all()


def test_a_tree_of_one_group_has_the_value_of_observed_care():
    data = trial(effect=0).assign(a=ROWS % 4)
    res = ssitr.fit_tree(FORMULA, data, fuse=True, rng=0, n_jobs=1)
    assert res.groups.nunique() == 1
    assert res.value().loc["observed", "gain"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("origin", [0, 2020, 20_200_000])
def test_the_rule_in_words_gives_the_same_recommendations(origin):
    data = trial().assign(x1=lambda d: d.x1 + origin)
    res = fit(data)
    printed = re.search("when (.*) >= 0", prose(res))[1]
    score = res.decision_function(data)
    assert data.eval(printed).values == pytest.approx(score.values, abs=0.005 * score.std())


@pytest.mark.parametrize("entry", [ssitr.fit, ssitr.fit_tree])
@pytest.mark.parametrize(
    ("option", "model", "message"),
    [
        ("outcome_model", KNeighborsRegressor(150), "KNeighborsRegressor refused"),
        ("propensity", KNeighborsClassifier(190), "KNeighborsClassifier refused"),
        ("outcome_model", StandardScaler(), "estimator that predicts"),
        ("outcome_model", np.ones(3), "estimator that predicts"),
        (
            "outcome_model",
            make_pipeline(make_column_transformer((StandardScaler(), ["age"])), Ridge()),
            "x1",
        ),
    ],
)
def test_a_learner_that_cannot_serve_gets_an_explanation(entry, option, model, message):
    with pytest.raises(ssitr.SsitrError, match=message):
        entry(FORMULA, trial(), n_jobs=1, **{option: model})


@pytest.mark.parametrize("entry", [ssitr.fit, ssitr.fit_tree])
def test_patients_with_gaps_get_a_recommendation_even_from_a_saved_rule(entry, tmp_path):
    data = trial(unlabeled=100)
    gap = data.z > 0.5
    data = data.assign(x1=data.x1.mask(gap), y=data.y + 6 * data.a * gap)
    res = entry(FORMULA, data, propensity=0.5, rng=0, n_jobs=1)
    res.save(tmp_path / "rule.json")
    loaded = ssitr.load(tmp_path / "rule.json")
    assert (res.account.dropped, res.account.incomplete) == (0, gap.sum())
    assert loaded.account == res.account
    assert loaded.predict(data).equals(res.predict(data))
    assert (res.predict(data)[gap] == 1).mean() > 0.9
    assert "missing" in prose(res)
