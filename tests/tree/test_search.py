import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from ssitr.errors import SsitrError
from ssitr.tree.search import search_tree
from ssitr.tree.tree import LEAF, Tree


def search(X, rewards, depth, min_leaf=1, n_jobs=1, **options):
    return search_tree(X, rewards, depth=depth, min_leaf=min_leaf, n_jobs=n_jobs, **options)


def brute_force(X, rewards, depth, min_leaf, counts):
    """Return the best reward, minus the fewest leaves that earn it, and the first such splits."""

    @cache
    def best(rows, depth):
        rows = np.array(rows)
        found = (rewards[rows].sum(axis=0).max(), -1, (LEAF,))
        for feature in range(X.shape[1] if depth else 0):
            for value in np.unique(X[rows, feature])[:-1]:
                sides = rows[X[rows, feature] <= value], rows[X[rows, feature] > value]
                if min(counts[side].sum() for side in sides) >= min_leaf:
                    left, right = (best(tuple(side), depth - 1) for side in sides)
                    split = (left[0] + right[0], left[1] + right[1], (feature, *left[2], *right[2]))
                    found = max(found, split, key=lambda tree: tree[:2])
        return found

    return best(tuple(range(len(X))), depth)


def random_problem(seed, depth):
    rng = np.random.default_rng([seed, depth])
    n_rows = rng.integers(1, [60, 200, 70, 30, 16][depth])
    n_values = rng.choice([1, 2, 3, 6] if seed % 3 == 0 else [1, 2, 5, 1000], rng.integers(1, 5))
    X = rng.integers(0, n_values, (n_rows, len(n_values))).astype(float)
    spread = rng.choice([2, 5, 1000])
    rewards = rng.integers(-spread, spread, (n_rows, rng.choice([2, 3, 4, 5, 9]))).astype(float)
    counts = rng.random(n_rows) < rng.choice([0.6, 1, 1])
    return X, rewards, int(rng.choice([1, 1, 2, 3, 7])), counts


def read_problem(path):
    table = pd.read_csv(path)
    return table.filter(regex="^x").to_numpy(float), table.filter(regex="^r").to_numpy(float)


@pytest.mark.parametrize("depth", range(5))
def test_matches_brute_force_in_reward_size_and_ties(depth):
    for seed in range(60):
        X, rewards, min_leaf, counts = random_problem(seed, depth)
        tree = search(X, rewards, depth, min_leaf, counts=counts)
        found = (tree.total_reward, -len(tree.leaves), tuple(tree.feature))
        assert found == brute_force(X, rewards, depth, min_leaf, counts), seed
        assert tree.optimal
        assert rewards[np.arange(len(X)), tree.predict(X)].sum() == tree.total_reward
        sizes = np.bincount(tree.apply(X), counts)[tree.leaves]
        assert sizes.tolist() == tree.size[tree.leaves].tolist()
        assert len(sizes) == 1 or sizes.min() >= min_leaf


def test_reaches_the_reference_optima(shared):
    folder = shared / "trees" / "reference"
    for file, depth, min_leaf, optimum in pd.read_csv(folder / "expected.csv").to_numpy():
        tree = search(*read_problem(folder / file), depth, min_leaf)
        assert tree.total_reward == pytest.approx(optimum, abs=1e-8), file
