"""Folds for cross-fitting."""

import numpy as np

from ssitr.arrays import Ints
from ssitr.design.sample import Sample

N_FOLDS = 5

REPEATED_ROWS, MOST_REPEATS = 4000, 20
"""The cross-fitting is repeated until it has held out this many labeled rows, or this often."""

_MOST_CELLS = 500_000


def default_repeats(sample: Sample) -> int:
    """Return the repeats that a sample needs, and that its size leaves cheap.

    The folds matter most where independent units are few, so the size of a clustered sample is
    the geometric mean of its labeled rows and its clusters.
    """
    size, cells = np.sqrt(sample.n_labeled * sample.n_units), sample.rule.size + sample.adjust.size
    return int(np.ceil(min(REPEATED_ROWS / size, _MOST_CELLS / cells, MOST_REPEATS)))


def make_folds(sample: Sample, rng: np.random.Generator, n_folds: int = N_FOLDS) -> Ints:
    """Return each row's fold: stratified by arm and labeling, or made of whole clusters."""
    n = sample.n_labeled
    if sample.cluster is None:
        folds, n_folds = np.empty(sample.n_rows, np.int8), min(n_folds, n)
        folds[np.lexsort((rng.random(n), sample.arm[:n]))] = np.arange(n) % n_folds
        folds[n:] = rng.integers(n_folds, size=sample.n_rows - n)
        return folds
    # Clusters are dealt out by the rarest arm that they hold, which spreads each arm over folds.
    n_clusters = int(sample.cluster.max()) + 1
    rarity = np.argsort(np.argsort(np.bincount(sample.arm[:n], minlength=sample.n_arms)))
    rarest = np.full(n_clusters, sample.n_arms)
    np.minimum.at(rarest, sample.cluster[:n], rarity[sample.arm[:n]])
    n_folds = min(n_folds, int((rarest < sample.n_arms).sum()))
    of_cluster = np.empty(n_clusters, np.intp)
    of_cluster[np.lexsort((rng.random(n_clusters), rarest))] = np.arange(n_clusters) % n_folds
    return of_cluster[sample.cluster]
