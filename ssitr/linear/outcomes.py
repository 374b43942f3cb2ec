"""The three kinds of outcome model, each ready to be refitted under new row weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from ssitr.arrays import Floats, Ints
from ssitr.linear.effect import EffectModel, FittedEffect
from ssitr.linear.geometry import perpendicular
from ssitr.nuisance.features import Features
from ssitr.nuisance.learners import Models
from ssitr.nuisance.least_squares import gram, least_squares, solve
from ssitr.nuisance.outcome import Outcome, fit_linear
from ssitr.nuisance.scores import cross_fit

_GREATEST_LEVERAGE = 0.5
_TOLERATED_SHORTFALL = 0.5


class OutcomeFit(NamedTuple):
    """What the objectives need from an outcome model.

    Attributes
    ----------
    baseline : ndarray
        The score's baseline, on labeled rows.
    imputed : ndarray
        The effect of treatment, on all rows.
    model : callable or None
        The fitted model, unless it was cross-fitted.
    """

    baseline: Floats
    imputed: Floats
    model: Outcome | None


def overlap_weights(features: Features, propensity: Floats, weights: Floats) -> Floats:
    """Return ``weights * |A - propensity|`` on the labeled rows."""
    n = len(propensity)
    return weights[:n] * np.abs(features.sample.arm[:n] - propensity)


@dataclass(frozen=True, eq=False)
class BuiltInOutcome:
    """The `EffectModel`, with the baseline of least variance."""

    features: Features
    model: EffectModel

    def fit(
        self, reward: Floats, propensity: Floats, weights: Floats, rng: np.random.Generator
    ) -> OutcomeFit:
        """Refit the coefficients."""
        overlap = overlap_weights(self.features, propensity, weights)
        coefficients = least_squares(self._design, reward, overlap)
        size = self.model.size
        own, main = coefficients[-size:], coefficients[:-size] @ self._design[:-size]
        effect = 4 * self._side * (own @ self._design[-size:])
        if len(self.features.blocks) == 1:
            imputed = own @ self._shared_columns
        else:
            imputed = self.features.impute(lambda x: own @ self.model.effect_columns(x))
        baseline = main + (0.5 - propensity) * effect
        return OutcomeFit(baseline, imputed, FittedEffect(self.model, coefficients))

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return the part of each row's noise that fitting takes out of its residual."""
        overlap = overlap_weights(self.features, propensity, self.features.sample.weights)
        return _hidden_noise(self._design, self.features.sample.reward, overlap)

    def index_suffices(self, fit: FittedEffect, propensity: Floats, label_weights: Floats) -> bool:
        """Say whether the data agree that the best linear rule is a threshold on the index.

        The link must change sign once. It must not saturate, since rows far from the boundary
        would then steer the index without informing it. And a robust score test at level 1/(2n)
        must find no gain from moving the boundary.
        """
        sample, own = self.features.sample, fit.coefficients[-self.model.size :]
        if not self.model.is_single_index or len(np.unique(sample.outcome)) == 2:
            return False
        n, residual = sample.n_labeled, sample.reward - fit.coefficients @ self._design
        lever = label_weights / (self._side + propensity - 0.5)
        noise = float(np.linalg.norm(lever * residual))
        index = self.model.index
        if index.saturates(own) or index.shortfall(own) > _TOLERATED_SHORTFALL * noise:
            return False
        coordinates = self.model.geometry.axes @ self.features.labeled
        direction = fit.rule
        overlap = overlap_weights(self.features, propensity, sample.weights)
        near = np.exp(-0.5 * (direction @ coordinates / (2 * n**-0.2)) ** 2)
        moves = perpendicular(direction) @ coordinates * (near * lever / overlap)
        if not moves.any():
            return True
        moves -= least_squares(self._design, moves, overlap).T @ self._design
        gains = sample.cluster_totals(moves * overlap * residual)
        statistic = np.linalg.lstsq(gains.T, np.ones(gains.shape[1]))[0] @ gains.sum(axis=1)
        return not chdtrc(len(gains), statistic) < 0.5 / n

    @cached_property
    def _side(self) -> Floats:
        sample = self.features.sample
        return np.asarray(sample.arm[: sample.n_labeled] - 0.5)

    @cached_property
    def _design(self) -> Floats:
        return self.model.design(self.features.labeled, self._side)

    @cached_property
    def _shared_columns(self) -> Floats:
        return self.model.effect_columns(self.features.shared(self.features.blocks[0]))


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
        return OutcomeFit(control @ self.features.labeled, imputed, model)

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return the part of each row's noise that fitting takes out of its residual."""
        sample, x = self.features.sample, self.features.labeled
        design = np.vstack([x, x * sample.arm[: sample.n_labeled]])
        return _hidden_noise(design, sample.reward, sample.weights[: sample.n_labeled])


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
        return OutcomeFit(baseline, scores.imputed[:, 1] - scores.imputed[:, 0], None)

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return zeros, since held-out residuals hide nothing."""
        return np.zeros(len(propensity))


def _hidden_noise(design: Floats, reward: Floats, weights: Floats) -> Floats:
    """Return the leave-one-out residual less the residual."""
    influence = solve(gram(design, weights), design)
    residual = reward - (influence @ (weights * reward)) @ design
    leverage = np.minimum(weights * (design * influence).sum(axis=0), _GREATEST_LEVERAGE)
    return np.asarray(residual * leverage / (1 - leverage))
