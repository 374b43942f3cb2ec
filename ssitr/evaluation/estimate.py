"""The mean of a column of scores over all rows, with its standard error."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Floats
from ssitr.evaluation.intervals import limited_skew
from ssitr.scores.scores import Scores
from ssitr.scores.variance import small_sample_terms, unseen_variance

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
    weights : ndarray of shape (labeled,)
        The weight of each row's residual in it.
    expected : ndarray of shape (labeled,)
        Its square is a lower bound on the mean square of that weight over assignments.
    """

    mean: float
    totals: Floats
    weights: Floats
    expected: Floats

    @classmethod
    def of(cls, column: Scores) -> "Estimate":
        """Add the labeled rows' weighted mean correction to the mean imputation of all rows."""
        imputed, missed = column.imputed[:, 0], column.corrections[:, 0]
        plug_in, correction = float(column.shares @ imputed), float(column.label_weights @ missed)
        influence = column.shares * (imputed - plug_in)
        influence[: column.n_labeled] += column.label_weights * (missed - correction)
        totals = column.unit_totals(influence)
        totals *= np.sqrt(1 + 1 / max(column.freedom, 1)) / column.unit
        weights, expected = column.inverse[:, 0], column.expected[:, 0]
        return cls(plug_in + correction, totals, *(column.label_weights * [weights, expected]))

    def __sub__(self, other: "Estimate") -> "Estimate":
        weights, expected = self.weights - other.weights, self.expected - other.expected
        return Estimate(self.mean - other.mean, self.totals - other.totals, weights, expected)

    def moments(self, scores: Scores, refit_variance: float = 0.0) -> Moments:
        """Return the moments; `scores` are those of all arms, and give the residuals."""
        residuals = scores.scaled_residuals
        added, freedom = map(float, small_sample_terms(self.weights, residuals, scores.known))
        added += unseen_variance(self.weights, self.expected, residuals)
        variance = float(self.totals @ self.totals)
        cubes = float(np.einsum("i,i,i", self.totals, self.totals, self.totals))
        skew = SKEW_ALLOWANCE * cubes / max(variance**1.5, 1e-300)
        freedom = min(freedom, max(scores.freedom, 1))
        se = scores.unit * np.sqrt(variance + added + refit_variance)
        return Moments(self.mean, float(se), limited_skew(skew, freedom), freedom)


def mixture(arms: Sequence[Estimate], shares: Floats) -> Estimate:
    """Return the value of drawing each row's arm with these probabilities."""
    parts = ([getattr(arm, field.name) for arm in arms] for field in fields(Estimate))
    return Estimate(*(shares @ np.array(part) for part in parts))
