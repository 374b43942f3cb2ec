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

_LEAST_NORM = 1 / 2000
"""The least squared norm, over its noise; a coefficient that is small by its units stays small."""

_STRETCH = 1.75
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The estimating equation to first order, in coefficients that are not yet at unit norm.

    Attributes
    ----------
    corrected : ndarray of shape (p,)
        With the correction in full.
    shrunk : ndarray of shape (p,)
        From an imputed effect that is a posterior mean, with no correction; otherwise 0.
    influence : ndarray of shape (p, rows)
        Each row's part in the error of `corrected`.
    aliased : ndarray of shape (p,)
        The coefficients that the rows near the boundary do not determine.
    scarce : ndarray of shape (p,)
        Those that rest on a few rows, whose resamples show only the skew of the multipliers.
    """

    corrected: Floats
    shrunk: Floats
    influence: Floats
    aliased: Bools
    scarce: Bools

    @classmethod
    def of(cls, fit: Corrected) -> "Perturbation":
        """Linearise about a fit."""
        scores, geometry, direction = fit.scores, fit.geometry, fit.direction
        to_params, n, wide = geometry.to_params, scores.n_labeled, fit.wide
        fine = Window.of(geometry.coordinates, scores.shares, direction, FINE_WIDTH / 2)
        smoother, weights = fine.smoother(), wide.smoother()
        slopes = smoother @ fit.effect
        misfit = fit.effect - slopes @ geometry.coordinates
        steepness = _steepness(weights @ fit.effect[:n], slopes)
        imputed = steepness * slopes
        corrected = imputed + weights @ fit.residual
        influence = steepness * to_params @ smoother * misfit
        weights = to_params @ weights
        influence[:, :n] += weights * fit.residual
        added, freedom = small_sample_terms(weights * scores.weights.sum(axis=1), scores)
        variance = (scores.unit_totals(influence) ** 2).sum(axis=1) + 1e-300
        widening = np.sqrt(1 + added / variance) * stdtrit(freedom, 0.975) / ndtri(0.975)
        determined = np.einsum("ji,ij->j", weights, geometry.x[:n])
        return cls(
            corrected=to_params @ (corrected if corrected.any() else direction),
            shrunk=to_params @ imputed * scores.shrunk,
            influence=influence * widening[:, None],
            aliased=np.abs(determined - 1) > 1e-3,
            scarce=freedom - PRIOR_ROWS < FEW_ROWS,
        )

    def __call__(self, multipliers: Floats) -> Floats:
        """Return the coefficients under these row weights."""
        return np.asarray(self.corrected + self.influence.dot(multipliers - 1))

    def adjusted(self, resamples: Floats) -> Floats:
        """Return each coefficient's resamples on the scale of a rule of unit norm.

        Dividing by a resample's own norm would pull every coefficient toward zero, since noise
        adds to a norm once in the estimate and again in the resample. Each coefficient is
        therefore scaled with the `_other_squares`.
        """
        mirrored = self.scarce & (np.arange(len(resamples)) % 2 == 1)[:, None]
        resamples = np.where(mirrored, 2 * self.corrected - resamples, resamples)
        size = np.abs(resamples).max()
        resamples /= size
        least = _LEAST_NORM * 2 * resamples.var(axis=0).sum() + 1e-300
        squares = resamples**2 + _other_squares(resamples, self.shrunk / size)
        adjusted = resamples / np.sqrt(squares.clip(min=least))
        adjusted[:, self.aliased] = (-1.0) ** np.arange(len(adjusted))[:, None]
        return np.asarray(adjusted)


def _other_squares(resamples: Floats, shrunk: Floats) -> Floats:
    """Return the sum of squares of all coefficients but one, less its noise, for each in turn.

    With many coefficients that difference is itself noisy, so it is held above two lower bounds.
    One counts only the coefficients that are clearly not noise. The other is the length along the
    `shrunk` estimate, less a standard error, and at most the length of that estimate.
    """

    def of_others(parts: Floats) -> Floats:
        return np.asarray(parts.sum(axis=-1, keepdims=True) - parts)

    noise = 2 * resamples.var(axis=0)
    clear = (resamples**2 - 2 * np.log(2 * len(noise)) * noise).clip(min=0)
    length = np.sqrt(of_others(shrunk**2))
    along = of_others(resamples * shrunk) / np.where(length > 0, length, 1)
    bounds = of_others(clear), (along - along.std(axis=0)).clip(0, length) ** 2
    return np.asarray(np.max([of_others(resamples**2 - noise), *bounds], axis=0))


def _steepness(wide: Floats, fine: Floats) -> float:
    """Return the ratio of the imputed effect's slopes in the wide and fine windows, at most 1.

    A misplaced boundary shows in the correction at the wide window's slope. Beside a jump in the
    effect that is far the smaller, and the fine slope would overstate the precision.
    """
    return min(float(np.linalg.norm(wide) / (np.linalg.norm(fine) or 1.0)), 1.0)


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
