"""The outcome models that a user may name, each ready to be refitted under new row weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.models.features import Features
from ssitr.models.learners import Models
from ssitr.models.least_squares import gram, solve
from ssitr.models.outcome import Outcome, fit_linear
from ssitr.scores.scores import cross_fit

_GREATEST_LEVERAGE = 0.5
_LEAST_EXPONENT = 0.4


class OutcomeFit(Protocol):
    """What the objectives need from an outcome model."""

    @property
    def baseline(self) -> Floats:
        """The score's baseline, on labeled rows."""

    @property
    def imputed(self) -> Floats:
        """The effect of treatment, on all rows."""

    @property
    def model(self) -> Outcome | None:
        """The fitted model, unless it was cross-fitted."""


class _Fit(NamedTuple):
    baseline: Floats
    imputed: Floats
    model: Outcome | None


@dataclass(frozen=True, eq=False)
class LinearOutcome:
    """Least squares in each arm, with the paper's baseline: the mean under control."""

    features: Features

    def fit(
        self, reward: Floats, propensity: Floats, weights: Floats, rng: np.random.Generator
    ) -> OutcomeFit:
        """Refit both arms."""
        model = fit_linear(self.features, reward, weights[: len(reward)])
        control, treated = model.coefficients.T
        imputed = self.features.impute(lambda x: (treated - control) @ x)
        return _Fit(control @ self.features.labeled, imputed, model)

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return the part of each row's noise that fitting takes out of its residual."""
        sample, x = self.features.sample, self.features.labeled
        design = np.vstack([x, x * sample.arm[: sample.n_labeled]])
        weights = sample.weights[: sample.n_labeled]
        influence = solve(gram(design, weights), design) * weights
        residual = sample.reward - (influence @ sample.reward) @ design
        return np.asarray(unfitted(residual, (design * influence).sum(axis=0)) - residual)


@dataclass(frozen=True, eq=False)
class LearnedOutcome:
    """A scikit-learn estimator in each arm, cross-fitted, with the baseline of least variance."""

    features: Features
    learner: object
    folds: Ints

    def fit(
        self, reward: Floats, propensity: Floats, weights: Floats, rng: np.random.Generator
    ) -> OutcomeFit:
        """Refit the learner on every fold."""
        both = np.column_stack([1 - propensity, propensity])
        sample = replace(self.features.sample, weights=weights, propensity=both)
        scores = cross_fit(sample, Models(None, self.learner), self.folds, rng=rng, n_jobs=1)
        # The baseline of least variance is the one that makes the paper's score the AIPW score.
        aipw = scores.labeled[:, 1] - scores.labeled[:, 0]
        baseline = reward - aipw * (sample.arm[: len(reward)] + propensity - 1)
        return _Fit(baseline, scores.imputed[:, 1] - scores.imputed[:, 0], None)

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return zeros, since held-out residuals hide nothing."""
        return np.zeros(len(propensity))


def unfitted(residual: Floats, leverage: Floats) -> Floats:
    """Return residuals with the noise that fitting took out of them.

    An exponent of 1/2 would undo that for even noise, and 1 gives leave-one-out residuals. Rows
    of high leverage get nearly the latter, since a model's misfit gathers there.
    """
    leverage = np.minimum(leverage, _GREATEST_LEVERAGE)
    return np.asarray(residual / (1 - leverage) ** (_LEAST_EXPONENT + leverage))
