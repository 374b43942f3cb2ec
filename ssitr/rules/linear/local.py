"""Linear regression that is local to a rule's boundary.

At the best linear rule, the effect's regression on the columns along the boundary is a multiple of
the rule itself. That is the estimating equation, and it is exact for a linear effect.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ssitr.arrays import Floats

_ROWS_PER_COLUMN = 3


@dataclass(frozen=True, eq=False)
class Window:
    """Gaussian kernel weights on a rule's index.

    Attributes
    ----------
    weighted : ndarray of shape (p, rows)
        The rows' coordinates times their weights, which sum to 1.
    gram : ndarray of shape (p, p)
    """

    weighted: Floats
    gram: Floats

    @classmethod
    def of(cls, coordinates: Floats, weights: Floats, direction: Floats, width: float) -> "Window":
        """Take the bandwidth ``width * (p / rows) ** (1/4)``, in SDs of the index.

        Its bias vanishes faster than the standard error. It is widened until it reaches a few
        rows for each column, so a boundary far from all rows gives the global regression.
        """
        index, (p, rows) = direction @ coordinates, coordinates.shape
        distance, reached = np.abs(index), min(_ROWS_PER_COLUMN * p, rows - 1)
        bandwidth = width * index.std() * (p * (weights @ weights) / weights.sum() ** 2) ** 0.25
        bandwidth = max(bandwidth, np.partition(distance, reached)[reached], 1e-100)
        kernel = weights * np.exp(-0.5 * np.minimum(distance / bandwidth, 30) ** 2)
        weighted = coordinates * (kernel / kernel.sum())
        return cls(weighted, weighted @ coordinates.T)

    def solve(self, moments: Floats, ridge: float = 1e-9) -> Floats:
        """Apply the inverse of the Gram matrix, with a ridge for what the rows leave open."""
        ridged = self.gram + ridge * np.eye(len(self.gram))
        return np.asarray(lapack.dposv(ridged, moments, overwrite_a=True)[1])

    def regress(self, target: Floats, start: Floats) -> Floats:
        """Return the coefficients, which stay at `start` in directions that few rows span."""
        return start + self.solve(self.weighted @ target - self.gram @ start, 0.1 / len(target))
