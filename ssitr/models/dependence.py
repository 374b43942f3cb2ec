"""How much less clustered rows say about a regression than independent ones would."""

import numpy as np

from ssitr.arrays import Floats, Ints


def design_effects(columns: Floats, y: Floats, weights: Floats, cluster: Ints | None) -> Floats:
    """Return each slope's design effect (Kish 1965) in a linear fit of `y`; none is below 1.

    With the score s_ij = w_i r_i x_ij of residual r_i, that of column j is
    sum over clusters of (sum of s_ij)^2, over the sum of all s_ij^2. `columns` has a row for each
    regressor, and no constant.

    Examples
    --------
    >>> z, y = np.random.default_rng(0).normal(size=(2, 1, 2000)).repeat(3, axis=2)
    >>> design_effects(z, y[0], np.ones(6000), np.arange(6000) // 3).round(6)
    array([3.])
    """
    if cluster is None or not len(columns):
        return np.ones(1)
    columns, y = np.vstack([np.ones(len(y)), columns]), y / (np.abs(y).max() or 1)
    weighted = columns * (weights / weights.mean())
    slopes = np.linalg.solve(weighted @ columns.T + np.eye(len(columns)), weighted @ (y - y.mean()))
    scores = weighted[1:] * (y - y.mean() - slopes @ columns)
    ratios = [(np.bincount(cluster, s) ** 2).sum() / (s @ s) for s in scores if s.any()]
    return np.maximum(ratios or [1.0], 1.0)
