"""The limits within which a covariate or an outcome is winsorised."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.runtime.blocks import by_columns

FENCE = 1.0
"""How far past the bulk of a covariate's values, in units of its span, a value is held."""


def fences(x: Floats, spans: float = 1.0) -> Floats:
    """Return each column's lower and upper limit, beyond which a value is out of scale.

    The bulk leaves out the cube root of the number of rows at each end. A column that is
    constant in its bulk, such as a rare flag, keeps its whole range. So does a flag whose gaps
    were filled with its mean, which is known by ends that are successive whole numbers.
    """
    outer = min(round(len(x) ** (1 / 3)), (len(x) - 1) // 2)
    columns, ranks = np.atleast_2d(x.T), [0, outer, -1 - outer, -1]
    ends = by_columns(lambda j: np.array([np.sort(c)[ranks] for c in columns[j]]), *columns.shape)
    least, low, high, greatest = np.reshape(ends, (*x.shape[1:], 4)).T
    reach = spans * FENCE * (high - low)
    rare_flag = (least % 1 == 0) & (greatest - least == 1) & (high - low < 1)
    return np.where((reach > 0) & ~rare_flag, [low - reach, high + reach], [least, greatest])
