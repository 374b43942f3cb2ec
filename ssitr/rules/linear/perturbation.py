"""Perturbation resamples of the default estimator, which lean on neither shrinkage nor a model.

A resample takes the whole correction, so its error is that of a regression of the AIPW scores near
the boundary, whatever the outcome model got wrong or shrank away. It also halves the imputed
effect's bandwidth, which leaves a negligible bias.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from ssitr.arrays import Bools, Floats
from ssitr.rules.linear.corrected import FINE_WIDTH, Corrected
from ssitr.rules.linear.local import Window
from ssitr.scores.variance import PRIOR_ROWS, small_sample_terms

FEW_ROWS = 5
"""A coefficient that rests on fewer effective rows has its resamples made symmetric."""

_STRETCH = 1.75
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The estimating equation to first order, in coefficients that are not yet at unit norm.

    Attributes
    ----------
    corrected : ndarray of shape (p,)
        With the correction in full.
    influence : ndarray of shape (p, rows)
        Each row's part in the error of `corrected`.
    aliased : ndarray of shape (p,)
        The coefficients that the rows near the boundary do not determine.
    scarce : ndarray of shape (p,)
        Those that rest on a few rows, whose resamples show only the skew of the multipliers.
    """

    corrected: Floats
    influence: Floats
    aliased: Bools
    scarce: Bools

    @classmethod
    def of(cls, fit: Corrected) -> "Perturbation":
        """Linearise about a fit."""
        scores, geometry, direction = fit.scores, fit.geometry, fit.direction
        to_params, n, wide = geometry.to_params, scores.n_labeled, fit.wide
        fine = Window.of(geometry.coordinates, scores.shares, direction, FINE_WIDTH / 2)
        slopes = fine.solve(fine.weighted @ fit.effect)
        weights = wide.solve(wide.weighted)
        corrected = slopes + weights @ fit.missed
        misfit = fit.effect - slopes @ geometry.coordinates
        influence = to_params @ fine.solve(fine.weighted) * misfit
        weights = to_params @ weights
        influence[:, :n] += weights * fit.missed
        added, freedom = small_sample_terms(
            weights * scores.inverse.sum(axis=1), scores.scaled_residuals, scores.known
        )
        variance = (scores.unit_totals(influence) ** 2).sum(axis=1) + 1e-300
        widening = np.sqrt(1 + added / variance) * stdtrit(freedom, 0.975) / ndtri(0.975)
        determined = np.einsum("ji,ij->j", weights, geometry.x[:n])
        return cls(
            corrected=to_params @ (corrected if corrected.any() else direction),
            influence=influence * widening[:, None],
            aliased=np.abs(determined - 1) > 1e-3,
            scarce=freedom - PRIOR_ROWS < FEW_ROWS,
        )

    def __call__(self, multipliers: Floats) -> Floats:
        """Return the coefficients under these row weights."""
        return self.corrected + self.influence @ (multipliers - 1)

    def adjusted(self, resamples: Floats) -> Floats:
        """Return each coefficient's resamples on the scale of a rule of unit norm.

        Dividing by a resample's own norm would pull every coefficient toward zero, since noise
        adds to a norm once in the estimate and again in the resample. Both are therefore taken
        off the other coefficients' squared norm. It stays above the part that is clearly not noise,
        so that one ill-determined coefficient does not spoil all intervals.
        """
        mirrored = self.scarce & (np.arange(len(resamples)) % 2 == 1)[:, None]
        resamples = np.where(mirrored, 2 * self.corrected - resamples, resamples)
        resamples /= np.abs(resamples).max()
        noise = 2 * resamples.var(axis=0)
        clear = (resamples**2 - 2 * np.log(2 * len(noise)) * noise).clip(min=0)
        parts = np.array([resamples**2 - noise, clear])
        others = (parts.sum(axis=2, keepdims=True) - parts).max(axis=0).clip(min=0)
        # A norm far below its noise would blow up a coefficient that is small only by its units.
        adjusted = resamples / np.sqrt(
            (resamples**2 + others).clip(min=noise.sum() / 2000 + 1e-300)
        )
        adjusted[:, self.aliased] = (-1.0) ** np.arange(len(adjusted))[:, None]
        return np.asarray(adjusted)


def adjusted_about(estimate: Floats, resamples: Floats) -> Floats:
    """Return skewness-adjusted resamples, where only those of unit norm are known.

    The length r of their mean measures the pull toward zero of one scaling. They keep their shape,
    are moved to have mean ``r * estimate``, and are divided by ``r ** 1.75``.
    """
    if not len(resamples):
        return resamples
    mean = resamples.mean(axis=0)
    agreement = float(np.linalg.norm(mean))
    moved = resamples - mean + agreement * estimate
    return np.asarray(moved / max(agreement, _LEAST_AGREEMENT) ** _STRETCH)
