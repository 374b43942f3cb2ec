"""The statistic of a score test."""

import numpy as np

from ssitr.arrays import Floats


def chi_square(moments: Floats, covariance: Floats) -> tuple[float, int]:
    """Return a score statistic and its degrees of freedom; the `covariance` may be singular."""
    whitened, _, rank, _ = np.linalg.lstsq(covariance, moments, rcond=1e-10)
    return float(moments @ whitened), int(rank)
