"""What is reported of a linear rule beside its coefficients."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.numerics.fences import fences

_VOTES_AT_ONCE = 1 << 20


def per_sd(params: Floats, x: Floats, shares: Floats) -> Floats:
    """Return the standardised coefficients: the index's change, in SDs, with each column's SD."""
    x = x.clip(*fences(x))
    parts = (x - shares @ x) * params
    parts /= np.abs(parts).max() or 1.0
    spread = np.sqrt(shares @ parts.sum(axis=1) ** 2) if np.ptp(x @ params) else np.inf
    return np.asarray(np.sign(params) * np.sqrt(shares @ parts**2) / spread)


def share_treating(x: Floats, resamples: Floats) -> Floats:
    """Return the share of resampled rules that treat each row."""
    blocks = np.array_split(x, 1 + len(x) * len(resamples) // _VOTES_AT_ONCE)
    return np.concatenate([(block @ resamples.T >= 0).mean(axis=1) for block in blocks])
