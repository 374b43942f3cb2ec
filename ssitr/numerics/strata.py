"""Fixed effects that lie within one cluster each, as a site's do when sites are the clusters."""

import numpy as np

from ssitr.arrays import Bools, Floats, Ints


def own_columns(columns: Floats, cluster: Ints) -> Bools:
    """Mark the rows of `columns` that rise above their least value in one cluster alone."""
    raised = columns > columns.min(axis=1, keepdims=True)
    return np.asarray(~(raised & (cluster != cluster[raised.argmax(axis=1), None])).any(axis=1))


def find_strata(x: Floats, cluster: Ints | None) -> Ints | None:
    """Return each row's stratum, where most clusters have dummies of their own among `x`."""
    if cluster is None:
        return None
    cluster = cluster[: len(x)]
    own = x[:, own_columns(x.T, cluster)]
    raised = own > own.min(axis=0)
    raised = raised[:, (raised == (own == own.max(axis=0))).all(axis=0)]
    if 2 * len(np.unique(cluster[raised.any(axis=1)])) < len(np.unique(cluster)):
        return None
    pattern = np.where(raised.any(axis=1), 1 + raised.argmax(axis=1), 0)
    return np.unique(cluster * (1 + raised.shape[1]) + pattern, return_inverse=True)[1]
