"""Weighted least squares on matrices that have one row for each column of the model."""

import numpy as np
from scipy.linalg import lapack

from ssitr.arrays import Floats, Ints
from ssitr.runtime.blocks import block_total

_RIDGE = 1e-10


def gram(columns: Floats, weights: Floats) -> Floats:
    """Return ``columns @ diag(weights) @ columns.T``."""

    def of_block(rows: slice) -> Floats:
        scaled = columns[:, rows] * np.sqrt(weights[rows])
        return scaled @ scaled.T

    return block_total(of_block, len(weights))


def solve(matrix: Floats, right: Floats) -> Floats:
    """Solve normal equations; a trace of ridge settles directions that the data leave open."""
    ridged = matrix.copy()
    ridged.flat[len(matrix) + 1 :: len(matrix) + 1] += _RIDGE * (
        matrix.diagonal()[1:] + matrix[0, 0]
    )
    return np.asarray(lapack.dposv(ridged, right, overwrite_a=True)[1])


def inverse(matrix: Floats) -> Floats:
    """Return the inverse that `solve` applies."""
    return solve(matrix, np.eye(len(matrix)))


def least_squares(columns: Floats, target: Floats, weights: Floats) -> Floats:
    """Return the coefficients that minimise the weighted sum of squared residuals.

    The first column is the constant. The target's origin is moved to its first value, so a
    constant target has slopes of exactly zero.
    """
    origin = target[..., :1]
    coefficients = solve(gram(columns, weights), columns @ (weights * (target - origin)).T)
    coefficients[:1] += origin.T
    return coefficients


def wald_statistic(columns: Floats, tested: Ints, target: Floats, weights: Floats) -> float:
    """Return the fall in squared residuals due to the `tested` columns, in units of the noise."""
    coefficients = least_squares(columns, target, weights)
    own, spread = coefficients[tested], inverse(gram(columns, weights))[np.ix_(tested, tested)]
    fall = own @ np.linalg.lstsq(spread, own)[0]
    left = weights @ (target - coefficients @ columns) ** 2
    return float(max(len(target) - len(columns), 0) * fall / max(left, 1e-300))
