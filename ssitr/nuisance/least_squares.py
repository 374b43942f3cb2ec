"""Weighted least squares on matrices that have one row for each column of the model."""

import numpy as np
from scipy.linalg import lapack

from ssitr.arrays import Floats

_RIDGE = 1e-10


def gram(columns: Floats, weights: Floats) -> Floats:
    """Return ``columns @ diag(weights) @ columns.T``."""
    scaled = columns * np.sqrt(weights)
    return scaled @ scaled.T


def solve(matrix: Floats, right: Floats) -> Floats:
    """Solve normal equations; a trace of ridge settles directions that the data leave open."""
    ridged = matrix.copy()
    ridged.flat[len(matrix) + 1 :: len(matrix) + 1] += _RIDGE * (
        matrix.diagonal()[1:] + matrix[0, 0]
    )
    return np.asarray(lapack.dposv(ridged, right, overwrite_a=True)[1])


def least_squares(columns: Floats, target: Floats, weights: Floats) -> Floats:
    """Return the coefficients that minimise the weighted sum of squared residuals.

    The first column is the constant. The target's origin is moved to its first value, so a
    constant target has slopes of exactly zero.
    """
    origin = target[..., :1]
    coefficients = solve(gram(columns, weights), columns @ (weights * (target - origin)).T)
    coefficients[:1] += origin.T
    return coefficients


def added_chi_square(columns: Floats, added: Floats, target: Floats, weights: Floats) -> float:
    """Return the fall in squared residuals from `added` columns, in units of the noise."""
    both = np.vstack([columns, added])
    before, after = (
        float(weights @ (target - least_squares(design, target, weights) @ design) ** 2)
        for design in (columns, both)
    )
    return max(len(target) - len(both), 0) * max(before - after, 0) / max(after, 1e-300)
