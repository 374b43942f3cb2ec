"""The second stage: from groups of arms to doubly robust scores, and from those to a tree."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.value import Policy, policy_mean
from ssitr.models.learners import Models
from ssitr.rules.tree.effort import forecast_seconds
from ssitr.rules.tree.exact.simd import LANES
from ssitr.rules.tree.search import search_tree
from ssitr.rules.tree.tree import Tree
from ssitr.runtime.blocks import on_cores
from ssitr.runtime.parallel import run_tasks
from ssitr.scores.folds import make_folds
from ssitr.scores.scores import Scores, cross_fit

DEEPEST_CV = 3
_PATIENT_SECONDS = 2.0
_LARGE_POOL = 2
_REFUTED_SES = 2.5


@dataclass(frozen=True)
class TreeSettings:
    """The user's choices; a `depth` of None is cross-validated."""

    depth: int | None
    min_leaf: int
    lookahead: bool
    models: Models
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class TreeFit:
    """A tree, the depth that it was allowed, and the cross-validation that chose that depth.

    Attributes
    ----------
    by_depth : ndarray of shape (depths, 2), or None
        Each depth's held-out reward less that of the best depth, and the SE of the difference.
    """

    tree: Tree
    depth: int
    by_depth: Floats | None = None


@dataclass(frozen=True, eq=False)
class TreeAnalysis:
    """A fitted tree, with all that is needed to fit it again without each of its folds.

    Attributes
    ----------
    sample : Sample
        With the arms as they were given.
    X : ndarray of shape (rows, columns)
        What the tree may split on.
    groups : ndarray of shape (arms,)
    scores : Scores
        Of the groups, cross-fitted over `folds`.
    """

    sample: Sample
    X: Floats
    groups: Ints
    settings: TreeSettings
    seed: int
    folds: Ints
    scores: Scores
    fit: TreeFit


def analyse(
    sample: Sample, X: Floats, groups: Ints, settings: TreeSettings, seed: int
) -> TreeAnalysis:
    """Score the `groups` of a sample's arms, and search for the best tree among them."""
    rng, merged = np.random.default_rng(seed), sample.grouped(groups)
    folds = make_folds(sample, rng)
    with on_cores(settings.n_jobs):
        scores = cross_fit(merged, settings.models, folds, rng=rng, n_jobs=settings.n_jobs)
        fit = learn_tree(merged, X, scores, folds, settings)
    return TreeAnalysis(sample, X, groups, settings, seed, folds, scores, fit)


def default_min_leaf(n_labeled: int, n_groups: int) -> int:
    """Return the largest of 20 rows, 5 for each group, and twice the root of the sample size."""
    return max(20, 5 * n_groups, round(2 * n_labeled**0.5))


def learn_tree(
    sample: Sample, X: Floats, scores: Scores, folds: Ints, settings: TreeSettings
) -> TreeFit:
    """Search the columns `X` for the tree whose estimated value is greatest."""
    depth, by_depth, lookahead = settings.depth, None, settings.lookahead
    no_choice = sample.n_arms == 1 or np.ptp(sample.reward) == 0
    if depth is None and folds.any() and not no_choice:
        by_depth = _compare_depths(sample, X, scores, folds, settings)
        depth = int(np.argmax(by_depth[:, 0] + by_depth[:, 1] >= 0))
        n_values = np.array([len(np.unique(column)) for column in X.T], dtype=np.intp)
        seconds = forecast_seconds(n_values, len(X), ceil(sample.n_arms / LANES), depth)
        lookahead |= seconds > _PATIENT_SECONDS
    search = partial(
        search_tree,
        X,
        depth=0 if no_choice else depth or 0,
        min_leaf=settings.min_leaf,
        n_jobs=settings.n_jobs,
        lookahead=lookahead,
        counts=np.arange(sample.n_rows) < sample.n_labeled,
    )
    tree = search(rewards=scores.rewards(sample))
    if sample.n_rows >= _LARGE_POOL * sample.n_labeled and sample.n_units > 1:
        halfway = replace(scores, labeled=(scores.labeled + scores.imputed[: sample.n_labeled]) / 2)
        tree = _unless_refuted(search(rewards=halfway.rewards(sample)), tree, sample, X, scores)
    return TreeFit(tree, depth or 0, by_depth)


def _unless_refuted(steady: Tree, best: Tree, sample: Sample, X: Floats, scores: Scores) -> Tree:
    """Prefer the tree that got half of the correction, unless the full one is clearly better.

    With a large pool nearly all noise is in the correction. Halving it quarters that variance,
    and the test keeps the tree consistent when the imputations are wrong.
    """
    first, second = (Policy.following(scores, tree.predict(X)) for tree in (best, steady))
    gain, variance = policy_mean(sample, scores, first - second)
    if gain > _REFUTED_SES * np.sqrt(variance):
        return best
    gap = max(best.gap + gain, 0.0)
    optimal = best.optimal and gap == 0
    return replace(steady, total_reward=best.total_reward - gain, optimal=optimal, gap=gap)


def _compare_depths(
    sample: Sample, X: Floats, scores: Scores, folds: Ints, settings: TreeSettings
) -> Floats:
    tests = [folds == fold for fold in np.unique(folds)]
    task = partial(_choices_by_depth, X, scores.rewards(sample), sample.n_labeled, settings)
    choices = np.empty((DEEPEST_CV + 1, sample.n_rows), dtype=np.intp)
    results = run_tasks(task, tests, n_jobs=settings.n_jobs, label="Choosing the depth")
    for test, result in zip(tests, results, strict=True):
        choices[:, test] = result
    policies = [Policy.following(scores, choice) for choice in choices]
    best = max(policies, key=lambda policy: policy_mean(sample, scores, policy)[0])
    gain, variance = np.array([policy_mean(sample, scores, p - best) for p in policies]).T
    return np.column_stack([gain, np.sqrt(variance)])


def _choices_by_depth(
    X: Floats, rewards: Floats, n_labeled: int, settings: TreeSettings, test: Bools
) -> Ints:
    """Predict the `test` rows by a tree of each depth, searched on the other rows."""
    train = np.flatnonzero(~test)
    search = partial(
        search_tree,
        X[train],
        rewards[train],
        min_leaf=settings.min_leaf,
        n_jobs=1,
        lookahead=True,
        counts=train < n_labeled,
    )
    return np.array([search(depth=depth).predict(X[test]) for depth in range(DEEPEST_CV + 1)])
