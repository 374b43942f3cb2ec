"""Intervals: for coefficients of unit norm from their resamples, and for means."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from ssitr.arrays import Floats

INTERVALS = ("skew", "percentile", "normal")

MOST_SKEW = 0.82
"""The greatest skewness times the 97.5% point of t. Past it, Hall's limits lengthen abruptly."""


def interval(
    estimate: Floats, resamples: Floats, alpha: float, method: str, freedom: float
) -> tuple[Floats, Floats]:
    """Return the lower and upper limits by one of the `INTERVALS`.

    For the method "skew", the resamples are the skewness-adjusted ones.
    """
    if method == "percentile":
        lower, upper = np.quantile(resamples, [alpha / 2, 1 - alpha / 2], axis=0)
        return lower, upper
    if method == "normal":
        reach = ndtri(1 - alpha / 2) * resamples.std(axis=0, ddof=1)
        return estimate - reach, estimate + reach
    reach = stdtrit(freedom, 1 - alpha / 2) * _inflation(freedom)
    scores, quantiles = _quantiles(resamples)
    lower, upper = np.array([np.interp([-reach, reach], scores, q) for q in quantiles]).T
    return np.clip(lower, -1, estimate), np.clip(upper, estimate, 1)


def standard_errors(estimate: Floats, adjusted: Floats) -> Floats:
    """Return the root mean square about the estimate, which allows for its shrinkage."""
    if not len(adjusted):
        return np.full(len(estimate), np.nan)
    return np.asarray(np.sqrt(((adjusted - estimate) ** 2).mean(axis=0)))


def p_values(estimate: Floats, resamples: Floats, freedom: float) -> Floats:
    """Return the least alpha at which each skewness-adjusted interval leaves out zero."""
    scores, quantiles = _quantiles(resamples)
    zero = np.array([np.interp(0, q, scores) if q.any() else 0 for q in quantiles])
    reach = np.maximum(-np.sign(estimate) * zero, 0)
    return np.asarray(2 * stdtr(freedom, -reach / _inflation(freedom)))


def limited_skew(skew: float, freedom: float) -> float:
    """Return a skewness at which the 95% limit is at most about 1.75 times the t limit."""
    most = MOST_SKEW / stdtrit(freedom, 0.975)
    return float(np.clip(skew, -most, most))


def mean_interval(
    estimate: Floats, se: Floats, skew: Floats, alpha: float, freedom: float | Floats
) -> tuple[Floats, Floats]:
    """Return t limits, lengthened on the skewed side by Hall's cubic transformation.

    No limit is lengthened by a greater factor than that of the 95% interval.
    """
    reach = stdtrit(freedom, 1 - alpha / 2)
    longer = _hall(reach, skew).clip(reach, _most_lengthening(skew, freedom) * reach)
    below, above = np.where(skew < 0, longer, reach), np.where(skew > 0, longer, reach)
    return estimate - below * se, estimate + above * se


def mean_p_values(estimate: Floats, se: Floats, skew: Floats, freedom: Floats) -> Floats:
    """Return the least alpha at which each `mean_interval` leaves out zero."""
    ratio, size = np.abs(estimate) / (se + 1e-300), np.maximum(np.abs(skew), 1e-6)
    inverted = (1 - (1 - size * ratio.clip(max=1e6) / 3) ** 3) / size - size / 6
    inverted = inverted.clip(ratio / _most_lengthening(skew, freedom), ratio)
    return np.asarray(2 * stdtr(freedom, -np.where(skew * estimate < 0, inverted, ratio)))


def _hall(reach: float | Floats, skew: Floats) -> Floats:
    size = np.maximum(np.abs(skew), 1e-6)
    return np.asarray(3 / size * (1 - np.cbrt(1 - size * (reach + size / 6))))


def _most_lengthening(skew: Floats, freedom: float | Floats) -> Floats:
    reach = stdtrit(freedom, 0.975)
    return np.asarray(np.maximum(_hall(reach, skew) / reach, 1))


def _quantiles(resamples: Floats) -> tuple[Floats, Floats]:
    """Return normal scores and each coefficient's ordered resamples, with normal tails beyond."""
    moved, count = np.sort(resamples, axis=0), len(resamples)
    scores, far = ndtri(np.arange(1, count + 1) / (count + 1)), 40
    tail = far * moved.std(axis=0, ddof=1)
    quantiles = np.vstack([moved[0] - tail, moved, moved[-1] + tail]).T
    return np.r_[scores[0] - far, scores, scores[-1] + far], quantiles


def _inflation(freedom: float) -> float:
    """Resampling m units understates a variance by the factor (m - 1) / m."""
    return float(np.sqrt(1 + 1 / freedom))
