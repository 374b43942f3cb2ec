"""Intervals for a rule's coefficients: their level, their power and their agreement."""

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr.datasets import random_design
from ssitr.results.storage import dumps, loads
from ssitr.rules.linear.geometry import normalised
from ssitr.rules.linear.learn import METHODS
from ssitr.rules.linear.perturbation import adjusted_about


def trial(effect, n, p, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, p))).rename(columns=lambda j: f"x{j + 1}")
    data["a"] = rng.integers(2, size=n)
    return data.assign(y=rng.normal(data["x1"] + data["a"] * effect(data)))


def fit(data, **options):
    options = {"propensity": 0.5, "n_resamples": 200, "rng": 0, "n_jobs": 1} | options
    return ssitr.fit("y ~ a | " + " + ".join(data.filter(like="x")), data, **options)


def coverage(fits, truth):
    return np.mean([res.rescale(truth).between(*res.conf_int().T.values) for res in fits], axis=0)


def kinked(x):
    return 0.5 * (0.3 + x.x1 - x.x2) * np.where(x.x1 < 0, 2.5, 0.4)


def check_agreement(res):
    kept = res.bse.notna()
    params, t, p = res.params[kept], res.tvalues[kept], res.pvalues[kept]
    for alpha in (1e-4, 0.01, 0.05, 0.4):
        lower, upper = res.conf_int(alpha)[kept].T.values
        assert np.array_equal((lower > 0) | (upper < 0), p < alpha)
        assert ((lower < params) & (params < upper)).all()
    assert (t[p < 0.01].abs() > 1.96).all()
    assert np.diag(res.cov_params())[kept] == pytest.approx(res.bse[kept] ** 2)


@pytest.mark.parametrize("outcome_model", [None, "linear"])
def test_intervals_cover_where_the_slope_varies_along_the_boundary(outcome_model):
    fits = [fit(trial(kinked, 2000, 3, seed), outcome_model=outcome_model) for seed in range(50)]
    assert coverage(fits, [0.3, 1, -1, 0]).min() >= 0.84
    assert np.mean([res.bse for res in fits]) < 0.1


def test_a_large_study_of_a_small_effect_has_the_power_of_least_squares():
    fits = [fit(trial(lambda x: 0.12 * (x.x1 - x.x2), 5000, 2, seed)) for seed in range(15)]
    assert np.mean([res.pvalues[1:] < 0.05 for res in fits]) > 0.85  # Least squares has t = 4.2.


def test_a_dominant_coefficient_is_covered_where_percentiles_fail():
    fits = [fit(trial(lambda x: x.x1 + 0.3 * x.x2, 300, 12, seed)) for seed in range(30)]
    truth = np.r_[0, 1, 0.3, np.zeros(10)]
    plain = [res.conf_int(method="percentile").upper.x1 > res.rescale(truth).x1 for res in fits]
    assert np.mean(plain) < 0.6 < 0.85 < coverage(fits, truth)[1]


def test_noise_is_seldom_significant():
    p_values = [fit(trial(lambda x: 0, 300, 3, seed)).pvalues for seed in range(50)]
    assert np.mean(np.less(p_values, 0.05)) < 0.08


def test_a_budget_is_covered_with_its_cut_off():
    fits = [fit(trial(lambda x: x.x1 + x.x2, 400, 3, seed), budget=0.2) for seed in range(20)]
    assert coverage(fits, [-0.8416 * np.sqrt(2), 1, 1, 0]).min() >= 0.85
    assert np.mean([res.pvalues[:3] < 0.05 for res in fits]) > 0.9


def test_the_supervised_adjustment_covers_a_dominant_coefficient():
    rng, truth, covered = np.random.default_rng(0), normalised(np.r_[3.0, 1, np.zeros(5)]), []
    for raw in truth + rng.normal(0, 0.15, (200, 7)):
        draws = normalised(raw + rng.normal(0, 0.15, (300, 7)))
        limits = np.quantile(
            [draws, adjusted_about(normalised(raw), draws)], [0.025, 0.975], axis=1
        )
        covered.append((limits[0] <= truth) & (truth <= limits[1]))
    plain, adjusted = np.mean(covered, axis=0).min(axis=1)
    assert plain < 0.8 < 0.9 < adjusted


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"norm": "raw"}, {"budget": 0.3}, {"max_terms": 2}])
def test_the_columns_agree_for_every_method(method, options):
    data = trial(kinked, 400, 4, 0).eval("x1 = 60 + 10 * x1")
    check_agreement(fit(data, method=method, n_resamples=40, **options))


@pytest.mark.parametrize(
    "trait",
    [
        {"clusters": True},
        {"weights": True},
        {"censoring": "rmst"},
        {"missing": "at random"},
        {"pool": 2, "labeling": "dependent"},
        {"pool": 2, "surrogate": 0.7},
    ],
    ids=lambda trait: "-".join(trait),
)
def test_each_kind_of_study_has_intervals_that_survive_saving(trait):
    plain = {"n": 600, "p": 3, "pool": 0, "allocation": 0.5, "clusters": False, "weights": False}
    design = random_design(0, form="linear", size="strong", outcome="normal", **plain | trait)
    res = ssitr.fit(design.formula, design.sample(0), rng=0, n_jobs=1, **design.options)
    check_agreement(res)
    assert res.rescale(design.params).between(*res.conf_int(0.001).T.values).all()
    assert res.pvalues.min() < 0.01
    loaded = loads(dumps(res, complete=False))
    assert loaded.conf_int(0.123).equals(res.conf_int(0.123))
    assert loaded.pvalues.equals(res.pvalues)


def test_a_column_that_no_labeled_row_determines_has_the_whole_range():
    data = trial(kinked, 500, 2, 0)
    res = fit(data.assign(x3=1.0 * (data.index >= 450), y=data["y"].where(data.index < 400)))
    assert res.conf_int().loc["x3"].values == pytest.approx([-1 / 0.3, 1 / 0.3])
    assert res.pvalues["x3"] > 0.99
    assert res.pvalues["x2"] < 0.01


def test_many_columns_share_one_window():
    res = fit(trial(lambda x: x.x1 - x.x2, 1500, 130, 0))
    check_agreement(res)
    assert res.pvalues[["x1", "x2"]].max() < 1e-4
