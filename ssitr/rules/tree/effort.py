"""Forecast how long an exact search takes on one core, from the shape of the data alone.

The constants are rough timings. They choose between methods that find the same tree, and tell
seconds from hours.
"""

from math import comb, inf

import numpy as np

from ssitr.arrays import Ints

_TABLE_DEPTHS = (3, 4)
_MOST_TABLE_CELLS = 2**20


def forecast_seconds(n_values: Ints, n_rows: float, n_groups: int, depth: int) -> float:
    """Return the seconds that a search needs, to an order of magnitude.

    `n_groups` is the number of actions over `exact.simd.LANES`, rounded up.
    """
    seconds = _faster_seconds(n_values, n_rows, n_groups, depth)
    if depth == 2 and len(n_values):  # With no inherited bounds, more values need more passes.
        seconds *= 0.1 + float((np.log2(n_values) ** 2).mean()) / 50
    return seconds


def _faster_seconds(n_values: Ints, n_rows: float, n_groups: int, depth: int) -> float:
    shape = n_values, n_rows, n_groups, depth
    return min(_bounding_seconds(*shape), _table_seconds(*shape))


def suits_tables(n_values: Ints, n_rows: int, n_groups: int, depth: int) -> bool:
    """Return whether the columns have so few values that tables beat branch and bound."""
    shape = n_values, n_rows, n_groups, depth
    return _table_seconds(*shape) < _bounding_seconds(*shape)


def _bounding_seconds(n_values: Ints, n_rows: float, n_groups: int, depth: int) -> float:
    n_features = len(n_values)
    if depth <= 2 or n_rows < 2:
        return 6e-5 + 3e-9 * n_rows * n_features * n_groups * (5 + (depth > 1) * n_features)
    n_points = float((n_values - 1).clip(max=2 * n_rows**0.5).sum())
    return 2 * n_points * _faster_seconds(n_values, n_rows / 2, n_groups, depth - 1)


def _table_seconds(n_values: Ints, n_rows: float, n_groups: int, depth: int) -> float:
    if depth not in _TABLE_DEPTHS:
        return inf
    n_items = float((n_values - 1).clip(max=n_rows).sum()) + 1
    cells = n_groups * (2 * n_items) ** (depth - 1)
    if cells > _MOST_TABLE_CELLS:
        return inf
    held = float((1 - 1 / n_values).sum())
    tallying = n_rows * n_groups * held * comb(int(held) + depth - 1, depth - 1)
    return 5e-4 + 1e-9 * tallying + n_items * (3e-5 + 2e-9 * cells)
