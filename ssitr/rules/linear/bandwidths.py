"""The two bandwidths of the smoothed objective."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.rules.linear.contrast import Contrast

_FINE = 1.2
_WIDE = 2.0
_LEAST = 0.5
_WIDEST = 1.0
_NEAR = 0.4
_FLATTEST = 0.1


def choose_bandwidths(contrast: Contrast, index: Floats) -> tuple[float, float]:
    """Smooth each sum by the square root of its noise, over the effect's slope at the boundary.

    The imputations' noise is their scatter about that slope, so they are hardly smoothed where
    the effect vanishes all along the boundary. Both bandwidths fall as ``rows ** (-1/4)``, so
    bias vanishes faster than the standard error.

    Parameters
    ----------
    index : ndarray
        A first estimate's index on the labeled rows, at mean square 1.
    """
    (slope, scatter), weights = boundary_line(contrast, index), contrast.weights
    fine = _FINE * np.sqrt(scatter * np.linalg.norm(weights) / weights.sum() / slope)
    fine = np.clip(fine, _LEAST * len(weights) ** -0.25, _WIDEST)
    wide = _WIDE * np.sqrt(np.linalg.norm(contrast.missed_gains) / slope)
    return float(fine), float(np.clip(wide, fine, _WIDEST))


def boundary_line(contrast: Contrast, index: Floats) -> tuple[float, float]:
    """Return the imputed effect's slope on the index near 0, and its scatter about that line.

    The slope is at least a tenth of that over all labeled rows.
    """
    imputed, weights = contrast.outcome.imputed[: len(index)], contrast.label_weights
    near = weights * (np.exp(-0.5 * (index / _NEAR) ** 2) + 1e-12)
    near /= near.sum()
    x, y = index - near @ index, imputed - near @ imputed
    slope = near @ (x * y) / (near @ x**2 + 1e-12)
    least = _FLATTEST * abs(weights @ (index * imputed)) + 1e-300
    return float(max(slope, least)), float(np.sqrt(near @ (y - slope * x) ** 2))
