"""The four estimators of a linear rule: their objectives, estimates and resamples."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.linear.contrast import Contrast, Nuisances
from ssitr.linear.effect import FittedEffect
from ssitr.linear.geometry import unit, unit_direction
from ssitr.linear.kernel import default_bandwidth, smooth
from ssitr.linear.outcomes import BuiltInOutcome
from ssitr.linear.smooth import Smoothed
from ssitr.linear.step import Schedule, annealing, climbing, maximise_steps
from ssitr.nuisance.learners import Models

METHODS = ("corrected", "supervised", "weighted", "pooled")

_SMOOTHING = 1.1
_RESAMPLE_SMOOTHING = 1.3
_SEARCH_LINES = 5000
_RESAMPLE_LINES = 60
_HEAT = 0.7
_REACH = 4.0
_CLIMB = 1 / 3


@dataclass(frozen=True)
class Settings:
    """How to estimate a linear rule.

    Attributes
    ----------
    labeled_share : float
        The paper's lambda, for the weighted method.
    bandwidth : float or None
        The kernel imputation's bandwidth on the scale of ``params @ x``; None sets it by rule.
    """

    method: str = "corrected"
    models: Models = field(default_factory=Models)
    labeled_share: float = 1.0
    bandwidth: float | None = None


def optimal_labeled_share(sample: Sample) -> float:
    """Return the paper's ``rho**2 / (1 + rho**2)``, where rho is n / N."""
    n = sample.n_labeled
    return n**2 / (n**2 + (sample.n_rows - n) ** 2)


class Estimator:
    """One method, fitted to one sample.

    Attributes
    ----------
    follows_index : bool
        Whether the corrected estimate is the built-in model's own threshold on its index.
    start : ndarray
        The corrected estimate, as a direction; the other methods set out from it.
    direction, params : ndarray
        The estimate, in the coordinates of `geometry` and as coefficients.
    """

    def __init__(self, nuisances: Nuisances, settings: Settings) -> None:
        self.nuisances, self.settings = nuisances, settings
        self.sample, self.geometry = nuisances.sample, nuisances.geometry
        self.coordinates = self.geometry.axes @ nuisances.features.labeled
        self.follows_index = self._index_suffices()
        self.start = self._corrected(nuisances.fitted, _SMOOTHING)
        self.direction = self._estimate()
        self.params = self.geometry.params(self.direction)

    def _estimate(self) -> Floats:
        fitted, method = self.nuisances.fitted, self.settings.method
        if method == "supervised":
            gains = fitted.label_weights * fitted.scores
            return self._or_one_arm(self._anneal(gains, self.start, _SEARCH_LINES), gains)
        return self.start if method == "corrected" else self._two_step(fitted, self.start)

    def _index_suffices(self) -> bool:
        outcome, fitted = self.nuisances.outcome, self.nuisances.fitted
        return isinstance(outcome, BuiltInOutcome) and outcome.index_suffices(
            cast(FittedEffect, fitted.outcome.model), fitted.propensity, fitted.label_weights
        )

    def redraw(self, multipliers: Floats, rng: np.random.Generator) -> Floats:
        """Repeat the estimate under perturbed weights, nuisance models and start included."""
        contrast = self.nuisances.perturbed(multipliers, rng)
        start = unit(self._corrected(contrast, _RESAMPLE_SMOOTHING) + self._resample_shift)
        if self.settings.method == "corrected":
            return start
        if self.settings.method != "supervised":
            return self._two_step(contrast, start)
        # The step objective's own noise is taken out, or the resamples would cling to its peak.
        # What is left peaks at the corrected estimate, so they are moved back from there.
        gains = contrast.label_weights * contrast.scores - self._missed(self.nuisances.fitted)
        return self._anneal(gains, start, _RESAMPLE_LINES) - self.start + self.direction

    def objective(self, params: Floats) -> float:
        """Return the method's estimate of what a rule gains over treating nobody."""
        fitted, method = self.nuisances.fitted, self.settings.method
        if method == "corrected":
            direction = unit_direction(np.linalg.solve(self.geometry.to_params, params))
            if not self.follows_index:
                return self._smoothed(fitted, _SMOOTHING)(direction)
        index = self.sample.rule @ params
        if method == "corrected":
            gains = fitted.shares * fitted.outcome.imputed
        elif method == "supervised":
            gains = fitted.label_weights * fitted.scores
        else:
            gains = self._imputed_gains(fitted, index, precise=True)
        return float(gains @ (index[: len(gains)] >= 0))

    @cached_property
    def _resample_shift(self) -> Floats:
        """Resamples smooth more, as a rough objective scatters them; this moves them back."""
        return self.start - self._corrected(self.nuisances.fitted, _RESAMPLE_SMOOTHING)

    def _missed(self, contrast: Contrast) -> Floats:
        imputed = contrast.outcome.imputed[: self.sample.n_labeled]
        return contrast.label_weights * (contrast.scores - imputed)

    def _smoothed(self, contrast: Contrast, smoothing: float) -> Smoothed:
        """Bandwidths fall at the rate -1/4, so bias vanishes faster than the standard error."""
        return Smoothed(
            self.sample.rule,
            self.geometry.to_params,
            imputed=contrast.shares * contrast.outcome.imputed,
            missed=self._missed(contrast),
            fine=smoothing * self.sample.n_rows**-0.25,
            wide=smoothing * self.sample.n_labeled**-0.25,
        )

    def _corrected(self, contrast: Contrast, smoothing: float) -> Floats:
        if self.follows_index:
            return cast(FittedEffect, contrast.outcome.model).rule
        imputed = contrast.outcome.imputed[: self.sample.n_labeled]
        projection = self.coordinates @ (contrast.label_weights * imputed)
        return self._smoothed(contrast, smoothing).maximise(unit_direction(projection))

    def _imputed_gains(self, contrast: Contrast, index: Floats, *, precise: bool = False) -> Floats:
        """Return each row's part in the weighted or pooled objective, imputed along `index`."""
        n, weights = self.sample.n_labeled, contrast.label_weights
        bandwidth = self.settings.bandwidth or default_bandwidth(index[:n])
        gains = contrast.shares * smooth(
            index, contrast.scores, weights, bandwidth, precise=precise
        )
        if self.settings.method == "pooled":
            return gains
        share = self.settings.labeled_share
        if self.nuisances.labeling_is_random and n < len(gains):
            gains[:n], gains[n:] = 0, gains[n:] / contrast.shares[n:].sum()
        gains *= 1 - share
        gains[:n] += share * weights * contrast.scores
        return gains

    def _two_step(self, contrast: Contrast, start: Floats) -> Floats:
        """Impute along the start's index, then climb with the imputations held fixed."""
        gains = self._imputed_gains(contrast, self.sample.rule @ self.geometry.params(start))
        reach = _CLIMB * self.sample.n_labeled ** (-1 / 3)
        return self._search(gains, start, climbing(len(start), reach))

    def _anneal(self, gains: Floats, start: Floats, n_lines: int) -> Floats:
        reach = _REACH * self.sample.n_labeled ** (-1 / 3)
        return self._search(gains, start, annealing(len(start), n_lines, reach, _HEAT))

    def _search(self, gains: Floats, start: Floats, schedule: Schedule) -> Floats:
        rule = self.sample.rule[: len(gains)]
        return maximise_steps(rule, self.geometry.to_params, gains, start, schedule)

    def _or_one_arm(self, direction: Floats, gains: Floats) -> Floats:
        """Return the rule that treats all or none instead, where that is better."""
        found = gains @ (direction @ self.coordinates >= 0)
        if not self.sample.intercept or found >= max(gains.sum(), 0):
            return direction
        return np.eye(len(direction))[0] * (1 if gains.sum() > 0 else -1)
