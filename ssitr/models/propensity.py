"""Each arm's probability given the covariates, fitted on rows that have a treatment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.builtin.links import Logit
from ssitr.models.builtin.regression import Regression, regress
from ssitr.models.dependence import design_effects
from ssitr.models.features import Features, covariates, is_complete
from ssitr.models.learners import FittedLearner, Models, class_probabilities, fit_learner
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
    """Return the known propensity, or fit a learner, or else the built-in regression."""
    if sample.propensity is not None:
        return _known
    rows = is_complete(sample)
    x, arm, weights = covariates(sample, rows), sample.arm[rows], sample.weights[rows]
    if models.propensity is not None and x.shape[1]:
        model = fit_learner(models.propensity, x, arm, weights, rng, models.names)
        return partial(_learned, model)
    z, arms = features.standardise(x), range(sample.n_arms == 2, sample.n_arms)

    def fit(y: Floats) -> Regression:
        inflation = design_effects(z, y, weights, sample.clusters_of(rows)).max()
        return regress(z, y, weights, [Logit()], design_effect=inflation)

    return _Logistic(features, [fit(1.0 * (arm == a)) for a in arms])


def propensity_floor(sample: Sample) -> Floats:
    """Return each arm's least propensity, which is 0 where they are known."""
    if sample.propensity is not None:
        return np.zeros(sample.n_arms)
    counts = np.bincount(sample.arm[: sample.n_labeled], minlength=sample.n_arms)
    return FLOOR_SHARE * np.maximum(counts, 1) / sample.n_labeled


def clip_propensity(propensity: Floats, floor: Floats) -> Floats:
    """Raise small propensities to their floor, at the expense of each row's likeliest arm."""
    if (propensity >= floor).all():
        return propensity
    clipped = np.maximum(propensity, floor)
    clipped[np.arange(len(clipped)), clipped.argmax(axis=1)] -= clipped.sum(axis=1) - 1
    return clipped


def _known(sample: Sample) -> Floats:
    return np.asarray(sample.propensity)[: sample.n_leading]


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
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
