"""What further labels would do to the standard error of a gain."""

import numpy as np
from scipy.special import ndtr, ndtri

from ssitr.arrays import Floats
from ssitr.evaluation.estimate import Estimate


def removable_share(estimate: Estimate, by_row: Floats) -> float:
    """Return the share of an estimate's variance that labeling every row would remove."""
    removable = estimate.weights**2 @ by_row
    return min(float(removable / (estimate.totals @ estimate.totals + 1e-300)), 1.0)


def forecast_errors(se: Floats, removable: Floats, n: int, total: int, further: Floats) -> Floats:
    """Return standard errors, of shape (further, estimates), when `n` labels become more.

    The `removable` share of a variance is linear in one over the number of labels, and is gone
    when all `total` rows have one. Labels beyond that are new patients.
    """
    labels = n + further[:, None]
    left = n / labels * np.maximum(total - labels, 0) / max(total - n, 1)
    return np.asarray(se * np.sqrt((1 - removable * (1 - left)) * np.minimum(total / labels, 1)))


def chance_of_showing(gain: Floats, se: Floats, later_se: Floats, alpha: float) -> Floats:
    """Return the predictive probability, under a flat prior, that a later interval lies above 0."""
    spread = np.sqrt(np.maximum(se**2 - later_se**2, 0)) + 1e-12 * se + 1e-300
    return np.asarray(ndtr((gain - ndtri(1 - alpha / 2) * later_se) / spread))
