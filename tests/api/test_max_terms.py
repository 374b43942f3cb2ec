from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr.results.storage import dumps, loads
from ssitr.rules.linear.sparse import TermLimit, choose_columns

NAMES = [f"x{k}" for k in range(20)]
FORMULA = "y ~ a | stage + " + " + ".join(NAMES)


def trial(size=1.0, n=600, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 20)), columns=NAMES)
    data = data.assign(a=rng.integers(2, size=n), stage=rng.choice(["I", "II", "III"], n))
    benefit = size * (data.x7 + data.stage.map({"I": -1, "II": 0, "III": 1}))
    return data.assign(y=2 * data.x1 + data.a * benefit + rng.normal(size=n))


def fit(data, n_resamples=0, **options):
    return ssitr.fit(FORMULA, data, n_resamples=n_resamples, rng=0, n_jobs=1, **options)


@pytest.fixture(scope="module")
def res():
    return fit(trial(), 200, max_terms=2)


def test_a_category_is_one_term_and_the_others_are_zero(res):
    assert list(res.params[res.params != 0].index[1:]) == ["stage[T.II]", "stage[T.III]", "x7"]
    assert "x1" not in str(res.summary().tables["Coefficients"])
    assert res.identified


def test_dropped_terms_claim_no_precision(res):
    loaded = loads(dumps(res))
    for found in (loaded.bse, loaded.pvalues, *(loaded.conf_int(method=m).lower for m in METHODS)):
        assert found.isna().equals(res.params == 0)


METHODS = ("skew", "percentile", "normal")


def test_intervals_allow_for_the_choice_and_agree_with_p_values(res):
    lower, upper = res.limits.at(0.05, res.freedom)
    limits = res.conf_int()
    assert (limits.upper - limits.lower)["x7"] > 1.25 * (upper - lower)[res.params.index == "x7"]
    p = res.pvalues["x7"]
    inside, outside = (res.conf_int(alpha).loc["x7"] for alpha in (p / 2, 1.1 * p))
    assert inside.lower * inside.upper < 0 < outside.lower * outside.upper


def test_predictions_need_only_the_kept_terms(res):
    data = trial(seed=1)
    for new in (data[["stage", "x7"]], data.assign(x1=np.nan)):
        assert res.predict(new).equals(res.predict(data))
        assert res.recommend(new).iloc[:, :3].equals(res.recommend(data).iloc[:, :3])


def test_each_fold_chooses_again():
    """Terms chosen on all rows would earn a held-out gain from noise."""
    found = [fit(trial(0, 200, s), max_terms=2, outcome_model="linear") for s in range(8)]
    gains = [each.value()["gain"].iloc[2:].mean() for each in found]
    assert np.mean(gains) < 0.08


@pytest.mark.parametrize("method", ["corrected", "pooled"])
def test_with_a_budget(method):
    data = trial()
    res = fit(data, 20, max_terms=2, budget=0.2, method=method)
    assert np.count_nonzero(res.params) == 4
    assert res.predict(data).mean() == pytest.approx(0.2)
    assert res.value().loc["random", "gain_lower"] > 0


def test_a_limit_that_allows_every_term_changes_nothing():
    assert fit(trial(), max_terms=21).params.equals(fit(trial()).params)


@pytest.mark.parametrize("most", [0, 1.5, "2"])
def test_the_limit_is_a_positive_whole_number(most):
    with pytest.raises(ssitr.SsitrError, match="max_terms"):
        fit(trial(), max_terms=most)


def test_replacement_finds_the_best_pair_that_forward_selection_misses():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 6))
    y = x[:, 1] + x[:, 2]
    x[:, 0] = y + 0.5 * x[:, 0]
    best = min(combinations(range(6), 2), key=lambda at: np.linalg.lstsq(x[:, at], y)[1][0])
    assert tuple(choose_columns(x.T @ x, y @ x, TermLimit(2, np.arange(6)))) == best == (1, 2)
