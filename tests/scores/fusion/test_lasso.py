import cvxpy as cp
import numpy as np
import pytest

from ssitr.scores.fusion.lasso import solve_path, strength_grid


def problem(seed, n_arms, n_terms, even):
    rng = np.random.default_rng(seed)
    blocks = [rng.normal(size=(rng.integers(n_terms + 3, 60), n_terms)) for _ in range(n_arms)]
    truth = rng.normal(size=(3, n_terms))[np.arange(n_arms) % 3]
    grams = np.array([x.T @ x for x in blocks])
    moments = np.array([x.T @ rng.normal(x @ z) for x, z in zip(blocks, truth, strict=True)])
    weights = np.triu(np.exp(rng.normal(size=(n_arms, n_arms)) * 2 * (not even)), 1)
    return grams, moments, weights + weights.T


@pytest.mark.parametrize(
    ("n_arms", "n_terms", "even"), [(2, 1, True), (6, 3, True), (9, 4, False), (12, 1, False)]
)
def test_path_matches_a_convex_solver(n_arms, n_terms, even):
    grams, moments, weights = problem(n_arms, n_arms, n_terms, even)
    strengths = strength_grid(grams, moments, weights, 12)
    path = solve_path(grams, moments, weights, strengths)
    z, strength = cp.Variable((n_arms, n_terms)), cp.Parameter(nonneg=True)
    a, b = np.triu_indices(n_arms, 1)
    loss = sum(cp.quad_form(z[k], grams[k]) / 2 - moments[k] @ z[k] for k in range(n_arms))
    reference = cp.Problem(
        cp.Minimize(loss + strength * cp.sum(weights[a, b] @ cp.abs(z[a] - z[b])))
    )
    assert path.converged.all()
    for strength.value, solution, groups in zip(
        strengths, path.coefficients, path.groups, strict=True
    ):
        reference.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
        np.testing.assert_allclose(solution, z.value, atol=1e-4)
        gaps = np.abs(z.value[a] - z.value[b]).max(axis=1)
        assert (gaps[groups[a] == groups[b]] < 1e-4).all()
        assert (gaps[groups[a] != groups[b]] > 1e-7).all()


@pytest.mark.parametrize("seed", range(10))
def test_grid_runs_from_separate_arms_to_one_group(seed):
    grams, moments, weights = problem(seed, 3 + 3 * seed, 1 + seed % 4, seed % 2)
    path = solve_path(grams, moments, weights, strength_grid(grams, moments, weights, 20))
    assert path.groups[0].max() == len(grams) - 1
    assert path.groups[-1].max() == 0
