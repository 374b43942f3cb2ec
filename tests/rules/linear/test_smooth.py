import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import beta

from ssitr.rules.linear.smooth import Smoothed


def objective(seed):
    rng = np.random.default_rng(seed)
    rule = np.column_stack([np.ones(900), rng.normal(size=(900, 3))])
    imputed = (rule @ [0.3, 1, -1, 0] + rule[:, 1] * rule[:, 3]) / 900
    return Smoothed(rule, np.eye(4), imputed, rng.normal(size=300) / 900, 0.25, 0.4)


def test_the_objective_is_its_formula():
    smoothed, direction = objective(0), np.array([0.5, 0.5, -0.5, 0.5])
    index, triweight = smoothed.rule @ direction, beta(4, 4, loc=-3, scale=6)
    expected = smoothed.imputed @ triweight.cdf(index / 0.25)
    expected += smoothed.missed @ triweight.cdf(index[:300] / 0.4)
    assert triweight.std() == pytest.approx(1)
    assert smoothed(direction) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_maximiser_agrees_with_scipy(seed):
    smoothed, start = objective(seed), np.array([0, 1.0, 0, 0])
    best = minimize(lambda v: -smoothed(v / np.linalg.norm(v)), start, tol=1e-9).x
    assert smoothed.maximise(start) == pytest.approx(best / np.linalg.norm(best), abs=3e-3)


def test_the_search_for_many_rows_takes_the_same_steps(monkeypatch):
    smoothed, start = objective(0), np.array([0, 1.0, 0, 0])
    compiled = smoothed.maximise(start)
    monkeypatch.setattr("ssitr.rules.linear.smooth._COMPILED_ROWS", 200)
    assert smoothed.maximise(start) == pytest.approx(compiled, abs=1e-10)
