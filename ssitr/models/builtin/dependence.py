"""How much less clustered rows say about a regression than independent ones would."""

import numpy as np

from ssitr.arrays import Floats, Ints


def design_effect(columns: Floats, y: Floats, weights: Floats, cluster: Ints) -> float:
    """Return the mean ratio of the clustered to the plain variance of a linear fit's scores.

    `columns` has a row for each regressor, and no constant. The ratio is at least 1.

    Examples
    --------
    >>> z, y = np.random.default_rng(0).normal(size=(2, 1, 2000)).repeat(3, axis=2)
    >>> round(design_effect(z, y[0], np.ones(6000), np.arange(6000) // 3), 6)
    3.0
    """
    columns, y = np.vstack([np.ones(len(y)), columns]), y / (np.abs(y).max() or 1)
    weighted = columns * (weights / weights.mean())
    slopes = np.linalg.solve(weighted @ columns.T + np.eye(len(columns)), weighted @ (y - y.mean()))
    scores = weighted * (y - y.mean() - slopes @ columns)
    scores = scores[scores.any(axis=1)]
    ratios = [(np.bincount(cluster, each) ** 2).sum() / (each @ each) for each in scores]
    return max(float(np.mean(ratios or 1)), 1.0)
