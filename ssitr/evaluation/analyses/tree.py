"""A whole analysis of a tree: its depth, the tree, and the held-out value of it and its leaves."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ssitr.arrays import PER_PATIENT, Bools, Floats, Ints
from ssitr.evaluation.held_out import HeldOut, followed, hold_out, refit
from ssitr.evaluation.value import Values, estimate_values, refit_variance, value_of
from ssitr.rules.tree.learn import TreeFit, TreeLearner
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
from ssitr.scores.cross_fit import CrossFit, Training
from ssitr.scores.resampling import independent_units, resample

DEEPEST_CV = 3
STABILITY_RESAMPLES = 50


@dataclass(frozen=True, eq=False)
class TreeValues:
    """Held-out values over all rows, and each leaf's action against observed care in its rows.

    Attributes
    ----------
    overall : Values
    leaf_gain, leaf_se, leaf_skew, leaf_freedom : ndarray of shape (leaves,)
    """

    overall: Values
    leaf_gain: Floats
    leaf_se: Floats
    leaf_skew: Floats
    leaf_freedom: Floats


@dataclass(frozen=True, eq=False)
class Stability:
    """Trees that were learned under perturbed weights.

    Attributes
    ----------
    splits : ndarray of shape (resamples, columns)
        Whether each tree splits on each column.
    agreement : float
        The mean of `kept`.
    kept : ndarray of shape (labeled,), or None
        The share of those trees that give each row its arm.
    """

    splits: Bools
    agreement: float
    kept: Floats | None = field(default=None, metadata=PER_PATIENT)


@dataclass(frozen=True, eq=False)
class TreeAnalysis:
    """A tree on the columns `x`. Each part is computed once, when it is first needed."""

    cross_fit: CrossFit
    x: Floats
    learner: TreeLearner
    budgeted: bool = False

    @property
    def training(self) -> Training:
        """The scores of all rows; the unpruned tree is searched on the cross-fitted ones."""
        if self.learner.prune:
            return self.cross_fit.training
        return Training(np.arange(len(self.x)), self.cross_fit.held_out)

    @cached_property
    def final(self) -> TreeFit:
        """The tree from all rows."""
        training = self.training
        with on_cores(self.cross_fit.n_jobs):
            return replace(self.learner, fusion=None)(self.x, training)

    @cached_property
    def refitted(self) -> list[TreeFit]:
        """The groups and the tree without each fold."""
        return cast(list[TreeFit], refit(self.cross_fit, self.x, replace(self.learner, n_jobs=1)))

    @cached_property
    def held_out(self) -> HeldOut:
        """The refitted trees' scores."""
        refitted = self.refitted if len(self.final.tree.leaves) > 1 else []
        return hold_out(self.cross_fit, self.x, self.final, refitted, self.budgeted)

    def values(self) -> TreeValues:
        """Return the held-out values."""
        tree, reached = self.final.tree, self.final.tree.apply(self.x)
        with on_cores(self.cross_fit.n_jobs):
            leaves = [
                self._leaf_gain(np.flatnonzero(reached == leaf), int(tree.action[leaf]))
                for leaf in tree.leaves
            ]
            return TreeValues(estimate_values(self.held_out), *np.transpose(leaves))

    def stability(self) -> Stability:
        """Repeat the nuisance models, the fusion and the search under perturbed weights."""
        sample, seed = self.cross_fit.sample, int(self.cross_fit.stream(3).integers(2**63))
        units, x = independent_units(sample.cluster, sample.n_rows), self.x[: sample.n_labeled]
        n_jobs = self.cross_fit.n_jobs
        fits = resample(self._reweighted, units, STABILITY_RESAMPLES, seed=seed, n_jobs=n_jobs)
        splits = np.array([np.isin(range(x.shape[1]), fit.tree.feature) for fit in fits])
        choice = self.final.predict(x)
        kept = np.mean([_overlap(self.final, fit)[choice, fit.predict(x)] for fit in fits], axis=0)
        return Stability(splits, float(np.average(kept, weights=sample.weights[: len(x)])), kept)

    def _reweighted(self, multipliers: Floats) -> TreeFit:
        sample, fusion = self.cross_fit.sample.reweighted(multipliers), self.learner.fusion
        learner = replace(self.learner, fusion=fusion and fusion.reweighted(multipliers), n_jobs=1)
        cross_fit = replace(self.cross_fit, sample=sample, n_jobs=1)
        return learner(self.x, replace(self, cross_fit=cross_fit).training)

    def _leaf_gain(self, rows: Ints, action: int) -> tuple[float, ...]:
        """The same rows chose the leaf, so the refit variance widens its interval."""
        within = self.held_out.take(rows)
        scores = within.scores
        if scores.freedom < 1:
            return (np.nan,) * 4
        gain = value_of(scores.following(action)) - value_of(scores.as_observed())
        return gain.moments(scores, refit_variance(within))


def _overlap(final: TreeFit, other: TreeFit) -> Floats:
    """Return the share of the arms of each of `other`'s groups that lie in each final group."""
    shared = np.zeros((final.groups.max() + 1, other.groups.max() + 1))
    np.add.at(shared, (final.groups, other.groups), 1)
    return np.asarray(shared / shared.sum(axis=0))


def choose_depth(analysis: TreeAnalysis) -> tuple[TreeAnalysis, Floats]:
    """Return the analysis at the least depth within one standard error of the best.

    Also return each depth's held-out reward less that of the best, and its standard error. Depths
    past 2 use the look-ahead search.
    """
    learners = (replace(analysis.learner, depth=d, lookahead=True) for d in range(DEEPEST_CV + 1))
    analyses = [replace(analysis, learner=learner) for learner in learners]
    estimates = [value_of(followed(each.cross_fit, each.x, each.refitted)) for each in analyses]
    best, scores = max(estimates, key=lambda each: each.mean), analysis.cross_fit.held_out
    by_depth = np.array([(each - best).moments(scores)[:2] for each in estimates])
    return analyses[int(np.argmax(by_depth.sum(axis=1) >= 0))], by_depth
