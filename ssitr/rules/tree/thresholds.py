"""Move a tree's thresholds and change its leaves, to earn the most within a budget."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.rules.budget import Budget
from ssitr.rules.tree.exact.layout import short_threshold
from ssitr.rules.tree.pruning import most_valuable, pruned
from ssitr.rules.tree.tree import LEAF, Tree


@dataclass(frozen=True, eq=False)
class Allocation:
    """All rows' covariates and rewards, and what a tree on them must satisfy.

    Attributes
    ----------
    x, rewards : ndarray
        The rewards are 0 in the rows that the tree may not learn from.
    budget : Budget
    counted : ndarray of shape (rows,)
        The rows of which a leaf needs `min_leaf`.
    min_leaf : int
    """

    x: Floats
    rewards: Floats
    budget: Budget
    counted: Bools
    min_leaf: int

    def measure(self, tree: Tree) -> tuple[float, float]:
        """Return a tree's total reward, and the share that it treats."""
        choice = tree.predict(self.x)
        earned = np.take_along_axis(self.rewards, choice[:, None], axis=1)
        return float(earned.sum()), self.budget.used(choice)

    def thinned(self, rows: Ints, slack: float) -> "Allocation":
        """Return the problem on a sample of the pool, with the budget times `slack`."""
        counted, weights = self.counted[rows], self.budget.weights[rows]
        weights[~counted] *= (~self.counted).sum() / max((~counted).sum(), 1)
        budget = Budget(slack * self.budget.share, weights)
        return Allocation(self.x[rows], self.rewards[rows], budget, counted, self.min_leaf)

    def climb(self, starts: Iterable[Tree], penalty: float) -> Tree:
        """Return the best tree `near` any start, after moving on while that gains."""
        best = most_valuable((each for tree in starts for each in self.near(tree)), penalty)
        while (better := most_valuable([best, *self.near(best)], penalty)) is not best:
            best = better
        return best

    def near(self, tree: Tree) -> Iterator[Tree]:
        """Yield trees within the budget that differ in at most one threshold and one leaf."""
        tree = self.simplified(tree)
        for changed in (tree, *(self.simplified(self._switched(tree, at)) for at in tree.leaves)):
            yield from self.adjusted(changed)

    def adjusted(self, tree: Tree) -> Iterator[Tree]:
        """Yield trees within the budget that differ in at most one threshold."""
        moved = (self._moved(tree, int(at)) for at in np.flatnonzero(tree.feature != LEAF))
        for each in (tree, *moved):
            earned, used = self.measure(each)
            if used <= self.budget.share:
                yield replace(each, total_reward=earned)

    def simplified(self, tree: Tree) -> Tree:
        """Return the same rule with no split that changes nothing, and with its nodes' sizes."""
        action, size = tree.action.copy(), np.zeros_like(tree.size)
        x = self.x[self.counted]
        np.add.at(size, tree.apply(x), 1)
        for node in np.flatnonzero(tree.feature != LEAF)[::-1]:
            children = [tree.left[node], tree.right[node]]
            action[node] = action[children[size[children].argmax()]]
            size[node] = size[children].sum()
        followed = np.eye(self.rewards.shape[1])[tree.predict(x)]
        simple = pruned(replace(tree, action=action, size=size), x, followed, penalty=1e-3)
        return replace(simple, total_reward=tree.total_reward)

    def _switched(self, tree: Tree, leaf: int) -> Tree:
        """Stop treating a leaf, or give it its best treatment."""
        action, totals = tree.action.copy(), (tree.apply(self.x) == leaf) @ self.rewards
        action[leaf] = 0 if action[leaf] else 1 + totals[1:].argmax()
        return replace(tree, action=action)

    def _moved(self, tree: Tree, node: int) -> Tree:
        """Return the tree with the best allowed threshold at a node, or as it is if none is."""

        def at(threshold: float) -> Tree:
            here = np.arange(len(tree.feature)) == node
            return replace(tree, threshold=np.where(here, threshold, tree.threshold))

        left, right = at(np.inf).apply(self.x), at(-np.inf).apply(self.x)
        rows = np.flatnonzero(left != right)
        rows = rows[np.argsort(self.x[rows, tree.feature[node]])]
        values, weights = self.x[rows, tree.feature[node]], self.budget.weights
        # Start with every row on the right, and send them left in order.
        old, new = tree.action[right[rows]], tree.action[left[rows]]
        gain = (self.rewards[rows, new] - self.rewards[rows, old]).cumsum()
        added = (weights[rows] * (np.sign(new) - np.sign(old))).cumsum()
        used = (weights @ (tree.action[right] > 0) + added) / weights.sum()
        allowed = (used <= self.budget.share) & (np.diff(values, append=values[-1]) > 0)
        for leaf in np.unique(tree.apply(self.x[rows])):
            gone = (self.counted[rows] & ((left[rows] == leaf) | (right[rows] == leaf))).cumsum()
            allowed &= (gone if leaf < tree.right[node] else gone[-1] - gone) >= self.min_leaf
        if not allowed.any():
            return tree
        cut = int(np.where(allowed, gain, -np.inf).argmax())
        return at(short_threshold(float(values[cut]), float(values[cut + 1])))
