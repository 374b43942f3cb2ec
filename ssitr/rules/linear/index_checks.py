"""How far the data bear out a rule that is a threshold on the built-in model's index."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import chdtri

from ssitr.arrays import Floats
from ssitr.models.least_squares import least_squares, wald_statistic
from ssitr.rules.linear.bends import POWERS
from ssitr.rules.linear.built_in import BuiltInOutcome
from ssitr.rules.linear.contrast import Contrast
from ssitr.rules.linear.effect import FittedEffect
from ssitr.rules.linear.geometry import perpendicular
from ssitr.runtime.lazy import cached_property

_TOLERATED_SHORTFALL = 0.5
_MOST_FORGIVEN = 0.2
_MOST_OF_A_BEND = 1.5


@dataclass(frozen=True, eq=False)
class IndexChecks:
    """Checks of the built-in model's fit to the sample as it is."""

    outcome: BuiltInOutcome
    fitted: Contrast

    def suffices(self) -> bool:
        """Say whether the best linear rule is a threshold on the index.

        The effect must have no other terms, its link must change sign once, and a robust score
        test at level 1/(2n) must find no gain from moving the boundary.
        """
        model = self.outcome.model
        if not model.is_single_index or not model.response.keeps_sign:
            return False
        return self._crosses_once() and not self._boundary_should_move()

    def unseen_bend(self) -> Floats:
        """Return the move that bending a straight link would give the rule, as far as is likely.

        A bend too slight to be chosen still biases the rule, and intervals must allow for that.
        It was passed over because the data understate it, so the move may be scaled up. A rule
        that gives all rows one arm has no boundary to move.
        """
        model, features = self.outcome.model, self.outcome.features
        treats = self._fit.rule @ self.outcome.coordinates >= 0
        if model.index.is_bent or treats.all() or not treats.any():
            return np.zeros(len(model.index.direction))
        bent = replace(model, index=model.index.with_bends(POWERS))
        design = bent.design(features.labeled, self.outcome.arm - 0.5)
        powers = len(design) - bent.size + model.index.intercept + 1 + np.arange(len(POWERS))
        evidence = wald_statistic(design, powers, self._target, self._weights)
        moved = FittedEffect(bent, least_squares(design, self._target, self._weights)).rule
        return min(evidence / len(POWERS), _MOST_OF_A_BEND) * (moved - self._fit.rule)

    def _crosses_once(self) -> bool:
        """Noise alone makes a flat link cross again, so more is tolerated of one."""
        index, effect = self.outcome.model.index, self._fit.effect
        precision = self.outcome.working.precision
        typical = np.sum(self.fitted.label_weights * precision)
        noise = np.linalg.norm(self._lever * self._residual * precision) / typical
        forgone = index.shortfall(effect) * np.clip(index.steepness(effect), _MOST_FORGIVEN, 1)
        return not forgone > _TOLERATED_SHORTFALL * noise

    def _boundary_should_move(self) -> bool:
        sample, design, rule = self.outcome.features.sample, self.outcome.design, self._fit.rule
        coordinates = self.outcome.coordinates
        near = np.exp(-0.5 * (rule @ coordinates / (2 * sample.n_labeled**-0.2)) ** 2)
        pull = near * self._lever * self.outcome.working.precision / self._weights
        moves = perpendicular(rule) @ coordinates * pull
        if not moves.any():
            return False
        moves -= least_squares(design, moves, self._weights).T @ design
        gains = sample.cluster_totals(moves * self._weights * self._residual)
        statistic = np.linalg.lstsq(gains.T, np.ones(gains.shape[1]))[0] @ gains.sum(axis=1)
        return bool(statistic > chdtri(len(gains), 0.5 / sample.n_labeled) + self._fit.caution)

    @property
    def _fit(self) -> FittedEffect:
        return cast(FittedEffect, self.fitted.outcome.model)

    @cached_property
    def _target(self) -> Floats:
        return self.outcome.working.target(self.fitted.reward)

    @cached_property
    def _weights(self) -> Floats:
        return self.outcome.row_weights(self.fitted.weights, self.fitted.propensity)

    @cached_property
    def _residual(self) -> Floats:
        return self._target - self._fit.coefficients @ self.outcome.design

    @cached_property
    def _lever(self) -> Floats:
        """What turns a row's residual into its part of the mean score."""
        return self.fitted.label_weights / (self.outcome.arm + self.fitted.propensity - 1)
