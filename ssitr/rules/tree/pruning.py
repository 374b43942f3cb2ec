"""Cost-complexity pruning."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.rules.tree.tree import LEAF, Tree


def pruned(tree: Tree, x: Floats, rewards: Floats, penalty: float) -> Tree:
    """Return the subtree with the greatest total reward, less `penalty` for each split."""
    earned = np.zeros((len(tree.feature), rewards.shape[1]))
    np.add.at(earned, tree.apply(x), rewards)
    net, splits = earned.max(axis=1), tree.feature != LEAF
    for node in np.flatnonzero(splits)[::-1]:
        children = [tree.left[node], tree.right[node]]
        earned[node] = earned[children].sum(axis=0)
        splits[node] = net[children].sum() - penalty > earned[node].max()
        net[node] = max(net[children].sum() - penalty, earned[node].max())
    kept = np.arange(len(splits)) == 0
    for node in np.flatnonzero(splits):
        kept[[tree.left[node], tree.right[node]]] = kept[node]
    position = np.cumsum(kept) - 1
    return replace(
        tree,
        feature=np.where(splits, tree.feature, LEAF)[kept],
        threshold=np.where(splits, tree.threshold, 0.0)[kept],
        left=np.where(splits, position[tree.left], LEAF)[kept],
        right=np.where(splits, position[tree.right], LEAF)[kept],
        action=tree.action[kept],
        size=tree.size[kept],
        total_reward=float(net[0] + penalty * (splits & kept).sum()),
    )


def most_valuable(trees: Iterable[Tree], penalty: float) -> Tree:
    """Return the first tree of greatest reward, less the `penalty` of each leaf."""
    return max(trees, key=lambda tree: tree.total_reward - penalty * len(tree.leaves))
