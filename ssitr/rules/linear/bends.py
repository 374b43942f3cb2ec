"""The terms with which the link of an index may bend."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats

POWERS, PLATEAUS, HINGES = np.arange(2), np.arange(2, 4), np.arange(4, 9)
N_BENDS = 9

_KNOT_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_PLATEAU_WIDTH = 0.6


@dataclass(frozen=True, eq=False)
class Bends:
    """Functions of an index u.

    The `POWERS` are u**2 and u**3. The `PLATEAUS` are a sigmoid about `middle`, which levels off
    on both sides, and its derivative, which moves it. The `HINGES` are cubic past each of the
    `knots`, and point away from 0.
    """

    knots: Floats
    middle: float

    @classmethod
    def placed(cls, grid: Floats, boundary: float) -> "Bends":
        """Put the knots at quantiles of a sorted index, and the sigmoid at the rule's boundary."""
        knots = grid[(_KNOT_QUANTILES * len(grid)).astype(int)]
        return cls(knots, float(np.clip(boundary, knots[0], knots[-1])))

    def __call__(self, u: Floats) -> tuple[Floats, Floats]:
        """Return every bend, and its derivative."""
        side = np.where(self.knots >= 0, 1.0, -1.0)[:, None]
        past = np.maximum(side * (u - self.knots[:, None]), 0)
        square, past_square = u * u, past * past
        sigmoid = np.tanh((u - self.middle) / _PLATEAU_WIDTH)
        bump = (1 - sigmoid * sigmoid) / _PLATEAU_WIDTH
        bump_slope = -2 / _PLATEAU_WIDTH * sigmoid * bump
        bends = np.vstack([square, square * u, sigmoid, bump, past_square * past])
        return bends, np.vstack([2 * u, 3 * square, bump, bump_slope, 3 * side * past_square])
