import cvxpy as cp
import numpy as np
import pytest

from ssitr.scores.fusion.calibration import STABLE_SHARE, calibration_weights, effective_size

GAMMAS = [-3, -2, -1, -0.5, -1e-9, 0, 0.5, 1, 2, 3]


def divergence(ratios, base, gamma):
    if gamma == 0:
        return -base @ cp.entr(ratios)
    if gamma == -1:
        return -base @ cp.log(ratios)
    return base @ cp.power(ratios, gamma + 1) * (1 / (gamma * (gamma + 1)))


@pytest.mark.parametrize("gamma", [-2, -1, -0.5, 0, 1, 2])
def test_weights_match_a_convex_solver(gamma):
    rng = np.random.default_rng(0)
    X, target, base = rng.normal(size=(40, 3)), np.array([0.5, -0.3, 0.2]), rng.uniform(1, 3, 40)
    base /= base.sum()
    ratios = cp.Variable(40, nonneg=True)
    constraints = [base @ ratios == 1, (X.T * base) @ ratios == target]
    cp.Problem(cp.Minimize(divergence(ratios, base, gamma)), constraints).solve(cp.CLARABEL)
    fit = calibration_weights(X, target, gamma, base)
    np.testing.assert_allclose(fit.weights, base * ratios.value, atol=1e-4)


@pytest.mark.parametrize("gamma", GAMMAS)
def test_a_feasible_target_is_reached_in_any_units(gamma):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        n, p = int(rng.choice([12, 60, 6000], p=[0.45, 0.45, 0.1])), rng.integers(1, 6)
        scale = 10.0 ** rng.integers(-6, 7, p)
        X = (rng.lognormal(size=(n, p)) + 100) * scale
        tilt = rng.dirichlet(np.full(n, 0.5)) * np.exp(-X[:, 0] / scale[0] / 2 + 50)
        target = tilt @ X / tilt.sum()
        fit = calibration_weights(X, target, gamma, np.ones(n))
        assert fit.exact, seed
        assert fit.weights.min() >= 0
        np.testing.assert_allclose(fit.weights @ X / scale, target / scale, rtol=0, atol=1e-8)


@pytest.mark.parametrize("gamma", [-0.25, 0, 1])
def test_a_target_on_the_boundary_is_reached(gamma):
    X = np.column_stack([np.arange(30) % 2, np.linspace(-1, 1, 30)])
    fit = calibration_weights(X, np.array([0, 0.2]), gamma, np.ones(30))
    np.testing.assert_allclose(fit.weights @ X, [0, 0.2], atol=1e-8)


def test_collinear_columns_are_harmless():
    x = np.random.default_rng(1).normal(size=(50, 1))
    plain = calibration_weights(x, np.array([0.3]), 0, np.ones(50))
    X = np.hstack([x, 2 * x + 1, np.full((50, 1), 0.1)])
    fit = calibration_weights(X, np.array([0.3, 1.6, 0.1]), 0, np.ones(50))
    assert fit.exact
    np.testing.assert_allclose(fit.weights, plain.weights, atol=1e-10)


def test_a_column_that_never_varies_leaves_the_others_exact():
    X = np.column_stack([np.zeros(50), np.random.default_rng(2).normal(size=50)])
    fit = calibration_weights(X, np.array([0.4, 0.3]), 0, np.ones(50))
    assert not fit.exact
    assert fit.weights @ X[:, 1] == pytest.approx(0.3, abs=1e-9)


@pytest.mark.parametrize("gamma", GAMMAS)
def test_an_impossible_target_gets_closer_and_stable_weights(gamma):
    X, target = np.random.default_rng(3).normal(size=(30, 4)), np.array([4.0, 0, 0, 0])
    fit = calibration_weights(X, target, gamma, np.ones(30))
    assert not fit.exact
    assert fit.weights.sum() == pytest.approx(1)
    assert effective_size(fit.weights) >= STABLE_SHARE * 30
    assert fit.weights @ X[:, 0] > X[:, 0].mean() + 0.3
