"""A tree that treats at most a given share.

Exact searches at a few prices of treatment give the candidates. A price alone rarely meets the
budget, so their thresholds and leaves are then adjusted to it. Of a large pool, only the last
adjustment reads every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.allowed import substituted
from ssitr.rules.budget import Budget
from ssitr.rules.tree.learn import TreeFit, TreeLearner, penalised_rewards
from ssitr.rules.tree.pruning import most_valuable
from ssitr.rules.tree.search import search_tree
from ssitr.rules.tree.thresholds import Allocation
from ssitr.rules.tree.tree import Tree
from ssitr.scores.scores import Scores, Training

_MOST_PRICES = 6

_SLACKS = (0.98, 1.02)
"""A thinned pool measures shares roughly, so it is searched at these multiples of the budget."""


@dataclass(frozen=True, eq=False)
class BudgetedTreeLearner(TreeLearner):
    """A tree under a `budget`; the first of its actions is the untreated arm alone.

    Where the budget binds, `budget_leaf` takes the place of `min_leaf`.
    """

    budget: Budget
    budget_leaf: int

    @classmethod
    def of(cls, learner: TreeLearner, budget: Budget, n_labeled: int, fixed: bool) -> TreeLearner:
        """Add a budget. Unless `min_leaf` is `fixed`, it leaves room for two treated leaves."""
        room = learner.min_leaf if fixed else max(int(budget.share * n_labeled / 2), 1)
        return cls(**vars(learner), budget=budget, budget_leaf=min(learner.min_leaf, room))

    def __call__(self, x: Floats, training: Training) -> TreeFit:
        """Fit the tree; a slack budget changes nothing."""
        free = TreeLearner.__call__(self, x, training)
        if self.budget.used(free.predict(x)) <= self.budget.share:
            return free
        scores = substituted(training.scores, free.substitutes)
        rewards, counted = np.zeros((len(x), scores.n_arms)), np.zeros(len(x), bool)
        searched, penalty = penalised_rewards(scores) if self.prune else (scores.rewards(), 0.0)
        rewards[training.rows], counted[training.rows[: scores.n_measured]] = searched, True
        problem = Allocation(x, rewards, self.budget, counted, self.budget_leaf)
        rows, shares = training.rows, training.scores.shares
        if len(x) > 2 * len(rows):
            thinned = (problem.thinned(rows, slack) for slack in _SLACKS)
            starts = [self._best(each, np.arange(len(rows)), shares, penalty) for each in thinned]
            untreated = problem.near(next(self._priced_trees(problem, rows, shares, 0)))
            best = most_valuable(chain(untreated, *map(problem.adjusted, starts)), penalty)
        else:
            best = self._best(problem, rows, shares, penalty)
        earned = np.take_along_axis(scores.rewards(), best.predict(x[rows])[:, None], 1)
        found = replace(best, total_reward=float(earned.sum()), optimal=False, gap=np.inf)
        return replace(free, tree=problem.simplified(found))

    def _substitutes(self, scores: Scores) -> Ints:
        """A row that cannot have its leaf's treatment goes untreated, and so costs nothing."""
        return np.where(np.arange(scores.n_arms), 0, TreeLearner._substitutes(self, scores))

    def _best(self, problem: Allocation, rows: Ints, shares: Floats, penalty: float) -> Tree:
        by_depth = (self._priced_trees(problem, rows, shares, d) for d in range(self.depth + 1))
        return problem.climb(chain.from_iterable(by_depth), penalty)

    def _priced_trees(
        self, problem: Allocation, rows: Ints, shares: Floats, depth: int
    ) -> Iterator[Tree]:
        """Yield the best trees at the prices of Kelley's cutting-plane method.

        Each price makes the latest trees on either side of the budget equally good.
        """
        rewards = problem.rewards[rows]
        treated = np.outer(shares, np.arange(rewards.shape[1]) > 0)
        price, within, beyond = 0.0, (float(rewards[:, 0].sum()), 0.0), None
        for _ in range(_MOST_PRICES if depth else 1):
            tree = search_tree(
                problem.x[rows],
                rewards - price * treated,
                depth=depth,
                min_leaf=problem.min_leaf,
                n_jobs=self.n_jobs,
                lookahead=self.lookahead,
                counts=problem.counted[rows],
            )
            found = problem.measure(tree)
            if price and found in (within, beyond):
                return
            yield tree
            within, beyond = (within, found) if found[1] > self.budget.share else (found, beyond)
            if beyond is None:
                return
            price = (beyond[0] - within[0]) / (beyond[1] - within[1])
