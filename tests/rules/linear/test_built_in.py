"""The built-in outcome model, against statsmodels and against known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import ssitr
from ssitr.design.build import build_design
from ssitr.rules.linear.bends import PLATEAUS, POWERS, Bends
from ssitr.rules.linear.estimator import Estimator, Settings
from ssitr.rules.linear.geometry import rotated, unit
from ssitr.rules.linear.index_checks import IndexChecks


def estimator(name, n=400, seed=0, **options):
    design = ssitr.datasets.two_arm(name)
    data = design.sample(n, n, rng=seed)
    sample = build_design(design.formula, data, propensity=design.propensity, **options).sample
    return Estimator(sample, Settings(), None)


def test_each_bend_comes_with_its_derivative():
    u = np.linspace(-3, 3, 101)
    bends = Bends.placed(u, 0.4)
    assert bends(u)[1] == pytest.approx((bends(u + 1e-6)[0] - bends(u - 1e-6)[0]) / 2e-6, abs=1e-5)


@pytest.mark.parametrize(("name", "bends"), [("S1", []), ("S6", POWERS), ("skewed", PLATEAUS)])
def test_the_link_takes_the_shape_of_the_truth(name, bends):
    found = estimator(name, 600)
    assert found.nuisances.outcome.model.index.bends.tolist() == list(bends)
    assert found.corrected.follows_index


def test_a_binary_outcome_is_logistic_regression_on_outcomes_drawn_to_their_mean():
    nuisances = estimator("binary").nuisances
    design, y = nuisances.outcome.design, nuisances.sample.outcome
    drawn = (len(y) * y + len(design) * y.mean()) / (len(y) + len(design))
    expected = sm.GLM(drawn, design.T, sm.families.Binomial()).fit().params
    assert nuisances.fitted.outcome.model.coefficients == pytest.approx(expected, abs=1e-5)


def test_a_binary_outcomes_coding_and_direction_change_no_rule():
    design = ssitr.datasets.two_arm("binary")
    data = design.sample(rng=1)
    first = ssitr.fit(design.formula, data, n_resamples=20, rng=0)
    turned = data.assign(y=7 - 3 * data["y"])
    second = ssitr.fit(design.formula, turned, maximize=False, n_resamples=20, rng=0)
    assert second.resamples.to_numpy() == pytest.approx(first.resamples.to_numpy(), abs=1e-6)


def test_a_cost_moves_a_binary_outcomes_boundary_to_that_risk_difference():
    design = ssitr.datasets.two_arm("binary")
    net = replace(design, effect=lambda x: design.effect(x) - 0.2)
    priced, free = (estimator("binary", 4000, cost=cost).params for cost in (0.2, None))
    assert net.value(priced) > net.value(free) + 0.005


def test_a_refit_agrees_with_weighted_least_squares_to_first_order():
    nuisances = estimator("O3", 5000).nuisances
    outcome, fitted = nuisances.outcome, nuisances.fitted
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 10_000)
    rows = outcome.row_weights(weights, fitted.propensity)
    expected = sm.WLS(fitted.reward, outcome.design.T, rows).fit().params
    refit = outcome.fit(fitted.reward, fitted.propensity, weights, None).model.coefficients
    move = np.linalg.norm(expected - fitted.outcome.model.coefficients)
    assert np.linalg.norm(refit - expected) < 0.1 * move


@pytest.mark.parametrize(("name", "guarded"), [("O1", False), ("O3", True)])
def test_the_fit_is_fully_guarded_where_the_main_effect_curves(name, guarded):
    nuisances = estimator(name).nuisances
    propensity = nuisances.fitted.propensity
    overlap = np.abs(nuisances.sample.arm[:400] - propensity)
    weights = nuisances.outcome.row_weights(nuisances.sample.weights, propensity)
    assert weights == pytest.approx(overlap if guarded else np.sqrt(overlap))


def test_a_bend_too_slight_to_be_chosen_points_toward_the_truth():
    truth, pulls = ssitr.datasets.two_arm("skewed convex").params.to_numpy(), []
    for seed in range(30):
        found = estimator("skewed convex", 150, seed)
        move = IndexChecks(found.nuisances.outcome, found.nuisances.fitted).unseen_bend()
        pulls.append(move @ found.geometry.direction(truth) - move @ found.direction)
    assert np.mean(pulls) > 0


def test_a_rotation_keeps_angles_and_takes_its_start_to_its_end():
    start, end, other = unit(np.random.default_rng(0).normal(size=(3, 5)))
    assert rotated(start, start, end) == pytest.approx(end)
    assert rotated(other, start, end) @ end == pytest.approx(other @ start)
    assert rotated(other, start, start) == pytest.approx(other)


@pytest.mark.parametrize("seed", range(6))
def test_log_odds_that_level_off_keep_the_rule(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x1", "x2", "x3"])
    data["a"], best = rng.integers(2, size=400), 0.3 + data["x1"] - 0.7 * data["x2"] > 0
    data["y"] = rng.random(400) < np.where(data["a"] == best, 0.95, 0.05)
    res = ssitr.fit("y ~ a | x1 + x2 + x3", data, n_resamples=0)
    assert (res.predict(data) == best).mean() > 0.93


def test_a_rule_that_treats_all_has_no_doubt_without_noise():
    data = ssitr.datasets.two_arm("K").sample(200, 0, rng=1).eval("y = x3 + a")
    assert ssitr.fit("y ~ a | x1 + x2 + x3", data, n_resamples=20).bse.max() < 1e-6


def test_a_hinge_on_one_row_does_not_flip_the_rule():
    design = ssitr.datasets.two_arm("S5")
    res = ssitr.fit(design.formula, design.sample(rng=200_484), propensity=0.5, n_resamples=0)
    assert design.regret(res.params) < 1e-3
