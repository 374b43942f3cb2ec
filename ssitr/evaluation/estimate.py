"""The mean of a column of scores over all rows, with its standard error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Floats
from ssitr.evaluation.intervals import limited_skew
from ssitr.scores.scores import Scores
from ssitr.scores.variance import extrapolation_variance, small_sample_terms

SKEW_ALLOWANCE = 1.75
"""A sample that lacks the rare large values understates its skewness, which is multiplied so."""


class Moments(NamedTuple):
    """An estimate, and what its interval needs."""

    mean: float
    se: float
    skew: float
    freedom: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean reward, or a difference of two.

    Attributes
    ----------
    mean : float
    totals : ndarray of shape (units,)
        Each independent unit's part in its error, in multiples of `Scores.unit`.
    weights : ndarray of shape (2, labeled)
        The `Scores.variance_weights`, combined as the scores are in it.
    """

    mean: float
    totals: Floats
    weights: Floats

    @classmethod
    def of(cls, column: Scores) -> "Estimate":
        """Add the labeled rows' weighted mean correction to the mean imputation of all rows."""
        imputed, residual = column.imputed[:, 0], column.corrections[:, 0]
        plug_in, correction = float(column.shares @ imputed), float(column.label_weights @ residual)
        influence = column.shares * (imputed - plug_in)
        influence[: column.n_labeled] += column.label_weights * (residual - correction)
        totals = column.unit_totals(influence)
        totals *= np.sqrt(1 + 1 / max(column.freedom, 1)) / column.unit
        weights = column.label_weights * column.variance_weights[..., 0]
        return cls(plug_in + correction, totals, weights)

    def __sub__(self, other: "Estimate") -> "Estimate":
        totals, weights = self.totals - other.totals, self.weights - other.weights
        return Estimate(self.mean - other.mean, totals, weights)

    def moments(self, scores: Scores, refit_variance: float = 0.0) -> Moments:
        """Return the moments; `scores` are those of all arms, and give the residuals."""
        (weights, unsupported), residuals = self.weights, scores.scaled_residuals
        added, freedom = map(float, small_sample_terms(weights, residuals, scores.measured_share))
        added += extrapolation_variance(unsupported, scores.reward / scores.unit)
        variance = float(self.totals @ self.totals)
        cubes = float(np.einsum("i,i,i", self.totals, self.totals, self.totals))
        skew = SKEW_ALLOWANCE * cubes / max(variance**1.5, 1e-300)
        freedom = min(freedom, max(scores.freedom, 1))
        se = scores.unit * np.sqrt(variance + added + refit_variance)
        return Moments(self.mean, float(se), limited_skew(skew, freedom), freedom)


def mixture(arms: Sequence[Estimate], shares: Floats) -> Estimate:
    """Return the value of drawing each row's arm with these probabilities."""
    mean, totals, weights = zip(*((arm.mean, arm.totals, arm.weights) for arm in arms), strict=True)
    return Estimate(float(shares @ mean), shares @ totals, np.tensordot(shares, weights, 1))
