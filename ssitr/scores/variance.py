"""What a sandwich variance lacks where few rows, or none, show the noise."""

import numpy as np

from ssitr.arrays import Floats

PRIOR_ROWS = 10.0
"""The weight of the pooled residual variance, in rows of a normal outcome."""


def small_sample_terms(
    weights: Floats, residuals: Floats, measured: float = 1.0
) -> tuple[Floats, Floats]:
    """Return variance to add to each estimate ``weights @ residuals``, and its degrees of freedom.

    A rare arm, a rare level or a rare event leaves few residuals to show the noise, and they
    usually show too little. Where their variance is below that of all rows, it is shrunk toward
    it, the more so for heavy tails. The degrees of freedom are Satterthwaite's, and count
    only the share of the rows whose outcome is `measured`.
    """
    squares, spread = weights**2, residuals**2
    total, pooled = squares.sum(axis=-1), spread.mean() + 1e-300
    rows = 1 / (((squares / (total[..., None] + 1e-300)) ** 2).sum(axis=-1) + 1e-12)
    prior = PRIOR_ROWS * max((spread / pooled).var() / 2, 1)
    shortfall = np.maximum(pooled * total - squares @ spread, 0)
    return shortfall * prior / (prior + rows), measured * rows + PRIOR_ROWS


def extrapolation_variance(unsupported: Floats, outcomes: Floats) -> float:
    """Return the variance of the outcome model's error on rows with these weights.

    No patient like them had the arm, so they share that error and it does not average out. Its SD
    is taken to be the outcome's.
    """
    return float(np.abs(unsupported).sum() ** 2 * outcomes.var())
