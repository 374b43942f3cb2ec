"""The limits within which a covariate or an outcome is winsorised."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.runtime.blocks import by_columns

FENCE = 1.0
"""How far past the bulk of a covariate's values, in units of its span, a value is held."""


def fences(x: Floats, spans: float = 1.0) -> Floats:
    """Return each column's lower and upper limit, beyond which a value is out of scale.

    The bulk leaves out the cube root of the number of rows at each end. A column whose bulk has
    no variation of its own keeps its whole range, as its ends are all that it says. That is so
    if the bulk is constant, or is one step that another column also takes, as between a rare
    count's zeros and its filled gaps.
    """
    outer = min(round(len(x) ** (1 / 3)), (len(x) - 1) // 2)
    columns, ranks = np.atleast_2d(x.T), [0, outer, -1 - outer, -1]
    ends = by_columns(lambda j: np.array([np.sort(c)[ranks] for c in columns[j]]), *columns.shape)
    least, low, high, greatest = np.reshape(ends, (-1, 4)).T
    reach = spans * FENCE * (high - low)
    for at in np.flatnonzero((reach > 0) & ((least < low - reach) | (greatest > high + reach))):
        reach[at] *= not _is_shared_step(columns, int(at), low[at], high[at])
    limits = np.where(reach > 0, [low - reach, high + reach], [least, greatest])
    return limits.reshape(2, *x.shape[1:])


def _is_shared_step(columns: Floats, at: int, low: float, high: float) -> bool:
    """Say whether a bulk has only its two ends, and another column steps between the same rows."""
    own = columns[at]
    if ((own > low) & (own < high)).any():
        return False
    groups = own == low, own == high
    first, second = (columns[:, rows.argmax()] for rows in groups)
    return any(
        (columns[j, groups[0]] == first[j]).all() and (columns[j, groups[1]] == second[j]).all()
        for j in np.flatnonzero(first != second)
        if j != at
    )
