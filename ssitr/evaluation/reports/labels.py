"""What further labels would do to the standard error of a gain."""

import numpy as np
from scipy.special import ndtr, ndtri

from ssitr.arrays import Floats
from ssitr.evaluation.estimate import Estimate
from ssitr.scores.scores import Scores


def removable_share(estimate: Estimate, scores: Scores) -> float:
    """Return the share of an estimate's variance that labeling every row would remove."""
    weights = estimate.weights[0]
    removable = (weights * scores.scaled_residuals) ** 2 @ (1 - scores.chance)
    if scores.measured is not None and scores.measured_chance is not None:
        n, unknown = scores.n_measured, np.maximum(1 - scores.measured_chance, 1e-9)
        excess = weights[:n] * (scores.reward[:n] - scores.measured) / scores.unit
        removable += excess**2 @ (scores.chance[:n] / unknown)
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
