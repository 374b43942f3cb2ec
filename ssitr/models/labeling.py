"""Weights that make the labeled rows stand for all rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ssitr.arrays import Bools, Floats
from ssitr.design.sample import Sample
from ssitr.models.builtin.links import Logit
from ssitr.models.builtin.regression import Regression, regress
from ssitr.models.features import Features, covariates, is_complete


@dataclass(frozen=True, eq=False)
class Stage:
    """The chance of passing one stage of selection, by the built-in logistic regression.

    Rows that pass and rows that do not are each weighted to a mean of 1, as in a case-control
    study, and `offset` undoes that. Thinning a large pool then costs no information on the others.
    """

    regression: Regression
    offset: float

    @classmethod
    def fit(cls, z: Floats, passed: Bools, weights: Floats) -> "Stage | None":
        """Fit on standardised covariates; there is no model where all rows pass."""
        if passed.all():
            return None
        means = weights[~passed].mean(), weights[passed].mean()
        regression = regress(z, passed.astype(float), weights / np.take(means, passed), [Logit()])
        return cls(regression, float(np.log(means[1] / means[0])))

    def __call__(self, z: Floats) -> Floats:
        """Return each row's chance of passing."""
        return np.asarray(expit(self.regression.parts(z)[0] + self.offset))


@dataclass(frozen=True, eq=False)
class Labeling:
    """The chance of having an outcome, as a product of two chances.

    Attributes
    ----------
    features : Features
    complete : Stage or None
        Of having a treatment and the confounders, given what every row has.
    labeled : Stage or None
        Of having an outcome among such rows, given the covariates and the treatment.
    """

    features: Features
    complete: Stage | None
    labeled: Stage | None

    @classmethod
    def fit(cls, sample: Sample, features: Features) -> "Labeling":
        """Fit both stages."""
        if sample.n_labeled == sample.n_rows:
            return cls(features, None, None)
        x, complete = covariates(sample, slice(None)), is_complete(sample)
        first = Stage.fit(features.standardise(features.shared(x)), complete, sample.weights)
        z = _with_arms(features, sample)[:, complete]
        labeled = np.arange(z.shape[1]) < sample.n_labeled
        return cls(features, first, Stage.fit(z.copy(), labeled, sample.weights[complete]))

    def __call__(self, sample: Sample) -> Floats:
        """Return each labeled row's chance of having been labeled."""
        features, n = self.features, sample.n_labeled
        chance = np.ones(n)
        if self.complete is not None:
            shared = features.shared(covariates(sample, slice(n)))
            chance *= self.complete(features.standardise(shared))
        if self.labeled is not None:
            chance *= self.labeled(_with_arms(features, sample, n))
        return chance


def label_weights(chance: Floats, weights: Floats) -> Floats:
    """Return ``weights / chance`` scaled to sum to 1."""
    inverse = weights / floored(chance)
    return np.asarray(inverse / inverse.sum())


def floored(chance: Floats) -> Floats:
    """Raise chances to their mean over the root of their number.

    This bounds the variance of their inverses, and leaves no bias in the limit.
    """
    return np.asarray(np.maximum(chance, chance.mean() / np.sqrt(len(chance))))


def _with_arms(features: Features, sample: Sample, n_rows: int | None = None) -> Floats:
    """Return the features and a code of each arm, or for two arms of one."""
    arms = np.arange(sample.n_arms == 2, sample.n_arms)[:, None]
    codes = (sample.arm[:n_rows] == arms) - 1 / sample.n_arms
    return np.vstack([features.standardise(covariates(sample, slice(n_rows))), codes])
