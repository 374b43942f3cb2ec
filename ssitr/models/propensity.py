"""Each arm's probability given the covariates, fitted on rows that have a treatment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.design.sample import Sample
from ssitr.models.builtin.links import Logit
from ssitr.models.builtin.regression import Regression, regress
from ssitr.models.dependence import design_effects
from ssitr.models.features import Features, covariates, is_complete
from ssitr.models.learners import FittedLearner, Models, class_probabilities, fit_learner
from ssitr.numerics.strata import own_columns
from ssitr.numerics.weights import among
from ssitr.runtime.blocks import by_block

Propensity: TypeAlias = Callable[[Sample], Floats]
"""Gives each arm's probability on a sample's leading rows, with shape (leading, arms)."""

FLOOR_SHARE = 0.02
"""An estimated propensity is at least this part of its arm's share of the labeled rows."""

TOLERATED_CLIPPING = 0.15
"""The share of rows clipped for one arm, past which the arms are said barely to overlap."""


def fit_propensity(
    sample: Sample, features: Features, models: Models, rng: np.random.Generator
) -> Propensity:
    """Fit a learner or else the built-in regression, on the rows that had a choice of arms.

    A covariate that is constant within a class or a village has as many observations as there are
    classes, so clustered rows count by the greatest of the covariates' design effects.
    """
    choosing = is_complete(sample) & (sample.allowed.sum(axis=1) > 1)
    if models.propensity is not None and (x := covariates(sample, choosing)).shape[1]:
        arm, weights = sample.arm[choosing], sample.weights[choosing]
        return partial(_learned, fit_learner(models.propensity, x, arm, weights, rng, models.names))

    def fit(arm: int) -> Regression:
        rows = choosing & sample.allowed[:, arm]
        rows = rows if rows.any() else is_complete(sample)
        z, y = features.standardise(covariates(sample, rows)), 1.0 * (sample.arm[rows] == arm)
        weights, cluster = sample.weights[rows], sample.clusters_of(rows)
        shared = z if cluster is None else z[~own_columns(z, cluster)]
        inflation = design_effects(shared, y, weights, cluster).max()
        return regress(z, y, weights, [Logit()], design_effect=inflation)

    return _Logistic(features, [fit(arm) for arm in range(sample.n_arms == 2, sample.n_arms)])


def propensity_floor(sample: Sample) -> Floats:
    """Return each arm's least propensity, which is 0 where they are known."""
    if sample.propensity is not None:
        return np.zeros(sample.n_arms)
    counts = np.bincount(sample.arm[: sample.n_labeled], minlength=sample.n_arms)
    return FLOOR_SHARE * np.maximum(counts, 1) / sample.n_labeled


def clip_propensity(propensity: Floats, floor: Floats, allowed: Bools) -> Floats:
    """Share each row's chance among its allowed arms, and raise small ones to their floor.

    The row's likeliest arm gives up the difference.
    """
    clipped = np.maximum(among(propensity, allowed), floor * allowed)
    clipped[np.arange(len(clipped)), clipped.argmax(axis=1)] -= clipped.sum(axis=1) - 1
    return np.asarray(clipped)


def _learned(model: FittedLearner, sample: Sample) -> Floats:
    return class_probabilities(model, covariates(sample, slice(sample.n_leading)), sample.n_arms)


@dataclass(frozen=True, eq=False)
class _Logistic:
    """A logistic regression of each arm against the rest; of two arms, only the second."""

    features: Features
    regressions: list[Regression]

    def __call__(self, sample: Sample) -> Floats:
        def predict(rows: slice) -> Floats:
            z = self.features.standardise(covariates(sample, rows))
            return np.array([regression(z) for regression in self.regressions])

        chances = by_block(predict, sample.n_leading).T
        if sample.n_arms == 2:
            return np.column_stack([1 - chances, chances])
        return among(chances, sample.allowed[: sample.n_leading])
