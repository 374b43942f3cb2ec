"""The corrected estimator: the built-in model's own rule, or else a smoothed search."""

from functools import cached_property
from typing import cast

import numpy as np

from ssitr.arrays import Floats
from ssitr.linear.contrast import Contrast, Nuisances
from ssitr.linear.effect import FittedEffect
from ssitr.linear.geometry import unit, unit_direction
from ssitr.linear.outcomes import BuiltInOutcome
from ssitr.linear.smooth import Smoothed

_FINE = 1.1
_WIDE = 1.7
_WIDEST = 1.0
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
        self.follows_index = isinstance(outcome, BuiltInOutcome) and outcome.index_suffices(
            cast(FittedEffect, fitted.outcome.model), fitted.propensity, fitted.label_weights
        )
        self.direction = self._estimate(fitted, 1)

    def redraw(self, contrast: Contrast) -> Floats:
        """Repeat the estimate on a perturbed contrast.

        A rough objective scatters resamples too widely. They therefore smooth a little more, and
        are moved back by what that does to the estimate.
        """
        direction = self._estimate(contrast, _RESAMPLE_WIDENING)
        return direction if self.follows_index else unit(direction + self._shift)

    def objective(self, params: Floats) -> float:
        """Return the estimated gain of a rule over treating nobody."""
        nuisances, fitted = self._nuisances, self._nuisances.fitted
        if self.follows_index:
            return float(fitted.imputed_gains @ (nuisances.sample.rule @ params >= 0))
        direction = nuisances.geometry.direction(params)
        return self._smoothed(fitted, 1)(direction)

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
        """Both fall as rows ** (-1/4), so bias vanishes faster than the standard error."""
        fitted = self._nuisances.fitted
        fine = _FINE * self._nuisances.sample.n_rows**-0.25
        noise, signal = np.linalg.norm(fitted.missed_gains), np.linalg.norm(self._trend(fitted))
        wide = _WIDE * np.sqrt(noise / signal) if signal > 0 else _WIDEST
        return fine, float(max(fine, min(wide, _WIDEST)))

    @cached_property
    def _shift(self) -> Floats:
        return self.direction - self._estimate(self._nuisances.fitted, _RESAMPLE_WIDENING)
