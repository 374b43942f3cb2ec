"""Learn a tree from covariates and scores: search exactly, and keep the splits that are earned."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.allowed import best_substitutes, substituted
from ssitr.rules.tree.pruning import most_valuable, pruned
from ssitr.rules.tree.search import search_tree
from ssitr.rules.tree.tree import Tree
from ssitr.scores.scores import Scores, Training

HALF_CORRECTED_ROWS = 20_000
"""The labeled rows at which a tree takes half of the scores' correction to the built-in model."""

LEAST_PENALTY, NOISE_PENALTY = 0.04, 1.5
"""What a split must gain, in standard errors of an average effect, with no correction and all."""


@dataclass(frozen=True, eq=False)
class TreeFit:
    """A tree whose actions are `groups` of arms, each with its `substitutes`."""

    tree: Tree
    groups: Ints
    substitutes: Ints

    def predict(self, x: Floats) -> Ints:
        """Return each row's group."""
        return self.tree.predict(x)


@dataclass(frozen=True, eq=False)
class TreeLearner:
    """The user's choices.

    Attributes
    ----------
    depth, min_leaf : int
    lookahead : bool
    prune : bool
        False gives the best tree on the AIPW scores as they are.
    n_jobs : int or None
    """

    depth: int
    min_leaf: int
    lookahead: bool
    prune: bool
    n_jobs: int | None

    def __call__(self, x: Floats, training: Training) -> TreeFit:
        """Fit the tree."""
        substitutes = self._substitutes(training.scores)
        tree = self._search(x[training.rows], substituted(training.scores, substitutes))
        return TreeFit(tree, training.groups, substitutes)

    def _substitutes(self, scores: Scores) -> Ints:
        return best_substitutes(scores.rewards(correction_share(scores)), scores.allowed)

    def _search(self, x: Floats, scores: Scores) -> Tree:
        search = partial(
            search_tree,
            x,
            min_leaf=self.min_leaf,
            n_jobs=self.n_jobs,
            lookahead=self.lookahead,
            counts=np.arange(scores.n_rows) < scores.n_measured,
        )
        depth = self.depth if scores.n_arms > 1 and scores.scale.spread > 0 else 0
        if not self.prune:
            return search(scores.rewards(), depth=depth)
        rewards, penalty = penalised_rewards(scores)
        trees = [search(rewards, depth=each) for each in range(min(depth, 1), depth + 1)]
        best = most_valuable((pruned(tree, x, rewards, penalty) for tree in trees), penalty)
        deepest = trees[-1]
        if np.array_equal(best.predict(x), deepest.predict(x)):
            return replace(best, optimal=deepest.optimal, gap=deepest.gap)
        gap = max(deepest.total_reward + deepest.gap - best.total_reward, 0.0)
        return replace(best, optimal=False, gap=gap)


def default_min_leaf(n_labeled: int, n_groups: int) -> int:
    """Return the largest of 20 rows, 5 for each group, and twice the root of the sample size."""
    return max(20, 5 * n_groups, round(2 * n_labeled**0.5))


def correction_share(scores: Scores) -> float:
    """Return the share of the scores' correction that a tree takes."""
    return scores.n_labeled / (scores.n_labeled + HALF_CORRECTED_ROWS) if scores.shrunk else 1.0


def penalised_rewards(scores: Scores) -> tuple[Floats, float]:
    """Return the rewards that the default tree is searched on, and the penalty of a split.

    Posterior means need little penalty, and the AIPW correction joins them as the rows grow. Of
    three or more arms, each is marked down by its standard error, so that a small arm does not
    win by chance. A model that does not shrink has such an arm shrunk here. The penalty grows as
    the root of the number of contrasts among which a split may choose.
    """
    n = scores.n_labeled
    correction = correction_share(scores)
    spread = scores.unit * np.sqrt(scores.label_weights @ scores.scaled_residuals**2)
    errors = spread * np.sqrt(scores.label_weights**2 @ scores.weights**2)
    rewards = scores.rewards(correction)
    if scores.n_arms > 2:
        if not scores.shrunk:
            sizes = np.count_nonzero(scores.weights, axis=0)
            pooled = (rewards @ sizes / sizes.sum())[:, None]
            rewards = pooled + (rewards - pooled) * np.minimum(sizes / np.sqrt(n), 1)
        rewards -= scores.shares[:, None] * (errors - errors.min())
    error = float(np.hypot.reduce(np.sort(errors)[:2]) * np.sqrt(scores.n_arms - 1))
    return rewards, error * (LEAST_PENALTY + NOISE_PENALTY * correction)
