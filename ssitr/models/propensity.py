"""Each arm's probability given the covariates, fitted on all rows that have a treatment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.learners import class_probabilities, fit_learner
from ssitr.models.logistic import Logistic, probability
from ssitr.runtime.blocks import row_blocks

Propensity: TypeAlias = Callable[[Features], Floats]
"""Gives each arm's probability on the labeled rows, in an array of shape (labeled, arms)."""

FLOOR_SHARE = 0.02
TOLERATED_CLIPPING = 0.25
"""The share of rows clipped for one arm, past which the arms are said barely to overlap."""


def fit_propensity(features: Features, learner: Any, rng: np.random.Generator) -> Propensity:
    """Return the known propensity, or fit the `learner`, or else a logistic model."""
    sample = features.sample
    if sample.propensity is not None:
        return _known
    if learner is None and sample.n_arms == 2:
        return LogisticPropensity(treatment_regression(features).fit())
    rows = features.complete
    x = np.hstack([features.observed(block)[:, rows[block]] for block in row_blocks(len(rows))])
    arm, weights = sample.arm[rows], sample.weights[rows]
    if learner is None or len(x) == 1:
        return _Multinomial.fit(x, arm, weights, sample.n_arms)
    return _Learned(fit_learner(learner, features.raw(x), arm, weights, rng))


def propensity_floor(sample: Sample) -> Floats:
    """Return each arm's least estimated propensity: a fiftieth of its share of labeled rows."""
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


def treatment_regression(features: Features) -> Logistic:
    """Return the regression of one of two arms on the covariates."""
    weights = features.complete_weights
    return Logistic(features.observed, features.sample.arm[: len(weights)] == 1, weights)


@dataclass(frozen=True, eq=False)
class LogisticPropensity:
    """Unpenalised logistic regression, for two arms."""

    coefficients: Floats

    def __call__(self, features: Features) -> Floats:
        """Predict on the labeled rows."""
        treated = probability(self.coefficients @ features.labeled)
        return np.array([1 - treated, treated]).T


def _known(features: Features) -> Floats:
    return np.asarray(features.sample.propensity)


@dataclass(frozen=True, eq=False)
class _Learned:
    model: Any

    def __call__(self, features: Features) -> Floats:
        x = features.raw(features.labeled)
        return class_probabilities(self.model, x, features.sample.n_arms)


@dataclass(frozen=True, eq=False)
class _Multinomial:
    """Multinomial logistic regression, shrunk toward the arms' shares.

    The James-Stein factor of the likelihood-ratio statistic leaves a trial with nearly constant
    propensities, and hardly touches real confounding.
    """

    coefficients: Floats

    @classmethod
    def fit(cls, x: Floats, arm: Any, weights: Floats, n_arms: int) -> "_Multinomial":
        from scipy.optimize import minimize

        weights = weights / weights.mean()
        received = np.zeros((n_arms, len(arm)))
        received[arm, np.arange(len(arm))] = weights
        observed, counts = received @ x.T, np.maximum(received.sum(axis=1), 1e-9)
        null = np.zeros_like(observed)
        null[:, 0] = np.log(counts)
        unit = 1 / np.sqrt(counts[:, None] + 1)

        def loss(flat: Floats) -> tuple[float, Floats]:
            """Minus the log likelihood, with a standard normal prior on departures from null."""
            departure = flat.reshape(null.shape) * unit
            fitted, log_total = _softmax((null + departure) @ x)
            value = weights @ log_total - np.vdot(null + departure, observed)
            gradient = fitted @ (x * weights).T - observed + departure
            return value + np.vdot(departure, departure) / 2, (gradient * unit).ravel()

        start = np.zeros(null.size)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"gtol": 1e-2})
        statistic = 2 * (loss(start)[0] - best.fun)
        shrinkage = max(0.0, 1 - (n_arms - 1) * (len(x) - 1) / max(statistic, 1e-9))
        return cls(null + shrinkage * best.x.reshape(null.shape) * unit)

    def __call__(self, features: Features) -> Floats:
        return _softmax(self.coefficients @ features.labeled)[0].T


def _softmax(index: Floats) -> tuple[Floats, Floats]:
    """Return each column's probabilities, and the log of its sum of exponentials."""
    top = index.max(axis=0)
    odds = np.exp(index - top)
    total = odds.sum(axis=0)
    return odds / total, top + np.log(total)
