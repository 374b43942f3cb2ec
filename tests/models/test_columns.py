import numpy as np

from ssitr.models.builtin.columns import ByArm, Dense, InBlocks
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.regression import regress
from ssitr.models.builtin.terms import EFFECT, Kind


def test_products_by_arm_are_those_of_the_whole_matrix():
    rng = np.random.default_rng(0)
    values, arm = rng.normal(size=(3, 60)), rng.integers(3, size=60)
    codes = np.vstack([np.ones(60), np.eye(3)[:, arm] - 1 / 3])
    term, code = np.array([0, 1, 2, 2, 2]), np.array([0, 0, 1, 2, 3])
    by_arm = ByArm(values, term, codes, code, [np.flatnonzero(arm == a) for a in range(3)])
    dense, weights, root = Dense(values[term] * codes[code]), rng.random(60), rng.random((5, 5))
    arguments = {"sums": weights, "combined": root[0], "gram": weights, "variances": root}
    for name, given in arguments.items():
        np.testing.assert_allclose(getattr(by_arm, name)(given), getattr(dense, name)(given))


def test_products_in_blocks_are_those_of_the_whole_matrix():
    rng = np.random.default_rng(0)
    values, weights, root = rng.random((5, 40_000)), rng.random(40_000), rng.random((5, 5))
    blocks, dense = InBlocks(lambda rows: values[:, rows], 40_000), Dense(values)
    arguments = {"sums": weights, "combined": root[0], "gram": weights, "variances": root}
    for name, given in arguments.items():
        np.testing.assert_allclose(getattr(blocks, name)(given), getattr(dense, name)(given))


def test_a_skewed_outcome_gives_many_arms_few_false_terms():
    contrasts, found = np.eye(8)[:, np.arange(800) % 8] - 1 / 8, 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(3, 800))
        y = rng.lognormal(z[0] / 2)
        fitted = regress(z, y, np.ones(800), [Link(y.mean(), y.std())], contrasts)
        found += np.sum((fitted.terms.part == EFFECT) & (fitted.terms.kind >= Kind.CURVE))
    assert found < 55
