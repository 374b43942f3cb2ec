"""The corrected estimator: the built-in model's own rule, or else a smoothed search."""

from typing import cast

import numpy as np

from ssitr.arrays import Floats
from ssitr.rules.linear.bandwidths import boundary_line, choose_bandwidths
from ssitr.rules.linear.built_in import BuiltInOutcome
from ssitr.rules.linear.contrast import Contrast, Nuisances
from ssitr.rules.linear.effect import FittedEffect
from ssitr.rules.linear.geometry import unit, unit_direction
from ssitr.rules.linear.index_checks import IndexChecks
from ssitr.rules.linear.smooth import Smoothed
from ssitr.runtime.lazy import cached_property

_RESAMPLE_WIDENING = 1.1


class Corrected:
    """The default method, whose estimate is also the other methods' start.

    Attributes
    ----------
    follows_index : bool
        Whether the data agree that the effect is a function of one index. The estimate is then
        the best threshold on it, and otherwise it maximises a `Smoothed` objective.
    direction : ndarray
        The estimate.
    """

    def __init__(self, nuisances: Nuisances) -> None:
        self._nuisances = nuisances
        outcome, fitted = nuisances.outcome, nuisances.fitted
        self.follows_index = (
            isinstance(outcome, BuiltInOutcome) and IndexChecks(outcome, fitted).suffices()
        )
        self.direction = self._estimate(fitted, 1)

    def redraw(self, contrast: Contrast, multipliers: Floats) -> Floats:
        """Repeat the estimate on a perturbed contrast.

        A rough objective scatters resamples too widely. They therefore smooth a little more, and
        are moved back by what that does to the estimate. Those of a straight index add a random
        multiple of the move that a bend might call for.
        """
        direction = self._estimate(contrast, _RESAMPLE_WIDENING)
        if self.follows_index:
            n = len(contrast.reward)
            return unit(direction + (multipliers[:n].sum() - n) * self._unseen_bend)
        return unit(direction + self._shift)

    def objective(self, params: Floats) -> float:
        """Return the estimated gain of a rule over treating nobody."""
        nuisances, fitted = self._nuisances, self._nuisances.fitted
        if self.follows_index:
            return float(fitted.imputed_gains @ (nuisances.sample.rule @ params >= 0))
        direction = nuisances.geometry.direction(params)
        return self._smoothed(fitted, 1)(direction)

    @cached_property
    def noiseless_gains(self) -> Floats:
        """Gains on the labeled rows that follow the estimate's index, so their sum peaks there."""
        fitted = self._nuisances.fitted
        if self.follows_index:
            return fitted.scored_gains - fitted.missed_gains
        index = self.direction @ self._nuisances.coordinates
        return fitted.label_weights * boundary_line(fitted, index)[0] * index

    def _estimate(self, contrast: Contrast, widening: float) -> Floats:
        if self.follows_index:
            return cast(FittedEffect, contrast.outcome.model).rule
        return self._smoothed(contrast, widening).maximise(unit_direction(self._trend(contrast)))

    def _smoothed(self, contrast: Contrast, widening: float) -> Smoothed:
        fine, wide = self._bandwidths
        return Smoothed(
            self._nuisances.sample.rule,
            self._nuisances.geometry.to_params,
            contrast.imputed_gains,
            contrast.missed_gains,
            widening * fine,
            widening * wide,
        )

    def _trend(self, contrast: Contrast) -> Floats:
        """Return the least-squares fit of the imputed effect on the rule's columns."""
        imputed = contrast.outcome.imputed[: len(contrast.reward)]
        return self._nuisances.coordinates @ (contrast.label_weights * imputed)

    @cached_property
    def _bandwidths(self) -> tuple[float, float]:
        """They are set near the boundary that the labeled rows' imputations alone would give."""
        nuisances, fitted = self._nuisances, self._nuisances.fitted
        n = nuisances.sample.n_labeled
        gains, bandwidth = fitted.label_weights * fitted.outcome.imputed[:n], n**-0.25
        rule, to_params = nuisances.sample.rule[:n], nuisances.geometry.to_params
        pilot = Smoothed(rule, to_params, gains, np.empty(0), bandwidth, bandwidth)
        direction = pilot.maximise(unit_direction(self._trend(fitted)))
        return choose_bandwidths(fitted, direction @ nuisances.coordinates)

    @cached_property
    def _unseen_bend(self) -> Floats:
        """The move, over the standard deviation of the labeled rows' total multiplier."""
        nuisances, sample = self._nuisances, self._nuisances.sample
        move = IndexChecks(cast(BuiltInOutcome, nuisances.outcome), nuisances.fitted).unseen_bend()
        return move / float(np.linalg.norm(sample.cluster_totals(np.ones(sample.n_labeled))))

    @cached_property
    def _shift(self) -> Floats:
        return self.direction - self._estimate(self._nuisances.fitted, _RESAMPLE_WIDENING)
