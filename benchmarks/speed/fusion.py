"""Time calibration, the fused lasso and `fit_tree` beside their peers, on one thread.

The R peers need Rscript on PATH.
"""

from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np

from benchmarks.markdown import print_table
from benchmarks.speed.peers import Timing, time_python, time_r
from ssitr.api.calibrate import calibrate
from ssitr.api.fit_tree import fit_tree
from ssitr.api.fuse import fuse
from ssitr.datasets.many_arms import many_arm
from ssitr.scores.fusion.lasso import solve_path, strength_grid

COVARIATES = ["x1", "x2", "x3"]


time_warm = partial(time_python, warm=True)


def weights():
    import empirical_calibration as peer

    X, target = np.random.default_rng(0).normal(size=(100_000, 20)), np.full(20, 0.1)
    ours = time_warm(lambda: calibrate(X, target))
    theirs = time_warm(lambda: peer.calibrate(X, target[None], objective=peer.Objective.ENTROPY))
    np.testing.assert_allclose(ours.value, theirs.value[0], rtol=1e-3)
    yield "Entropy weights, 100,000 x 20", ours, "empirical-calibration", theirs


def path():
    data = many_arm("F1").sample(rng=0)
    X, y = np.column_stack([np.ones(len(data)), data[COVARIATES]]), data["y"].to_numpy()
    members = np.eye(16)[data["arm"] - 1]
    grams, moments = np.einsum("ia,ij,ik->ajk", members, X, X), members.T @ (X * y[:, None])
    estimates = np.linalg.solve(grams, moments[..., None])[..., 0]
    pair_weights = 1 / (np.abs(estimates[:, None] - estimates).sum(axis=2) ** 2 + np.eye(16))
    pair_weights -= np.diag(pair_weights.diagonal())
    strengths = strength_grid(grams, moments, pair_weights, 50)
    a, b = np.triu_indices(16, 1)
    differences = np.kron((np.eye(16)[a] - np.eye(16)[b]) * pair_weights[a, b, None], np.eye(4))
    blocks = np.einsum("ab,ajk->ajbk", np.eye(16), grams).reshape(64, 64)

    def with_cvxpy():
        z, strength = cp.Variable(64), cp.Parameter(nonneg=True)
        loss = cp.quad_form(z, cp.psd_wrap(blocks)) / 2 - moments.ravel() @ z
        problem = cp.Problem(cp.Minimize(loss + strength * cp.norm1(differences @ z)))
        for strength.value in strengths:
            problem.solve(cp.OSQP, warm_start=True)

    task = "Fused lasso, 16 arms x 4 terms, 50 penalties"
    ours = time_warm(lambda: solve_path(grams, moments, pair_weights, strengths))
    yield task, ours, "cvxpy with OSQP", time_warm(with_cvxpy)
    root = np.linalg.cholesky(blocks)
    inputs = {"X": root.T, "y": np.linalg.solve(root, moments.ravel()), "D": differences}
    yield task, ours, "genlasso", time_r("genlasso", "genlasso(c(y), X, D)", inputs, limit=120)


def tree():
    design = many_arm("F1")
    data = design.sample(rng=0)
    ours = time_warm(lambda: fit_tree(design.formula, data, rng=0, n_jobs=1).value())
    forest = "grf::multi_arm_causal_forest(X, c(y), factor(arm), num.threads = 1)"
    call = f"policy_tree(X, double_robust_scores({forest}), depth = 2)"
    inputs = {"X": data[COVARIATES], "y": data["y"], "arm": data["arm"]}
    theirs = time_r("policytree", call, inputs, limit=120)
    yield "fit_tree and value(), 16 arms, 1,800 rows", ours, "grf + policytree", theirs


def many():
    design = replace(many_arm("F1"), n_arms=200)
    data = design.sample(rng=0)
    ours = time_python(lambda: fuse(design.formula, data).n_groups)
    yield f"fuse, 200 arms (into {ours.value} groups)", ours, "", Timing(note="-")


def main():
    rows = {
        task + f", beside {peer}" * bool(peer): {
            "ssitr, s": str(ours),
            "Peer, s": str(theirs),
            "Ratio": theirs.seconds / ours.seconds,
        }
        for benchmark in (weights, path, tree, many)
        for task, ours, peer, theirs in benchmark()
    }
    print_table("Many arms", rows)
