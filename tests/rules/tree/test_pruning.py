from itertools import product

import numpy as np
import pytest

from ssitr.rules.tree.pruning import pruned
from ssitr.rules.tree.tree import LEAF, Tree


def full_tree(x, rewards, rng):
    """Return a tree of depth 3 with random splits, and the best action in each node."""
    nodes = []

    def grow(rows, depth):
        at = len(nodes)
        nodes.append([LEAF, 0.0, LEAF, LEAF, rewards[rows].sum(axis=0).argmax(), len(rows)])
        if depth:
            feature = rng.integers(x.shape[1])
            cut = np.median(x[rows, feature])
            left = x[rows, feature] <= cut
            nodes[at][:4] = feature, cut, grow(rows[left], depth - 1), grow(rows[~left], depth - 1)
        return at

    grow(np.arange(len(x)), 3)
    return Tree(*map(np.array, zip(*nodes, strict=True)), 0.0, False, 0.0)


def subtrees(tree, x, rewards, node=0):
    """Yield the total reward and the number of splits of every pruning."""
    yield rewards.sum(axis=0).max(), 0
    if tree.feature[node] != LEAF:
        left = x[:, tree.feature[node]] <= tree.threshold[node]
        for one, other in product(
            subtrees(tree, x[left], rewards[left], tree.left[node]),
            subtrees(tree, x[~left], rewards[~left], tree.right[node]),
        ):
            yield one[0] + other[0], 1 + one[1] + other[1]


@pytest.mark.parametrize("penalty", [0.01, 1, 2.5, 100])
def test_pruning_keeps_the_best_of_all_subtrees(penalty):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x, rewards = rng.normal(size=(2, 64, 3))
        tree = full_tree(x, rewards, rng)
        total, splits = max(subtrees(tree, x, rewards), key=lambda s: s[0] - penalty * s[1])
        found = pruned(tree, x, rewards, penalty)
        assert len(found.leaves) == splits + 1 == (len(found.feature) + 1) / 2
        assert rewards[np.arange(64), found.predict(x)].sum() == pytest.approx(total)
        assert found.total_reward == pytest.approx(total)
        assert np.array_equal(np.bincount(found.apply(x))[found.leaves], found.size[found.leaves])
