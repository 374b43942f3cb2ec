"""Folds for cross-fitting, and the thinning of a large unlabeled pool."""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import Features, covariates
from ssitr.runtime.blocks import by_block

N_FOLDS = 5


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


def thin(sample: Sample, per_labeled_row: int = 10, least: int = 20_000) -> tuple[Ints, Sample]:
    """Return the rows that models and rules are fitted on, and their sample.

    A large pool is represented by a systematic sample along a summary of its covariates and any
    surrogates, which depends on neither a seed nor the order of the rows. Values use every row.
    """
    n = sample.n_labeled
    pool, room = sample.n_rows - n, max(per_labeled_row * n, least)
    if pool <= room:
        return np.arange(sample.n_rows), sample
    features = Features.of(sample, lacking=False)

    def summary(rows: slice) -> Floats:
        z = features.standardise(covariates(sample, rows))
        return np.asarray(np.nansum(z + z * z / np.pi, axis=0) + 1e3 * sample.arm[rows])

    keys = by_block(summary, sample.n_rows)
    if sample.surrogates is not None:
        keys[: sample.n_leading] += 500 + sample.surrogates @ (
            1 / (np.ptp(sample.surrogates, axis=0) + 1e-300)
        )
    order = np.argsort(keys[n:])
    rows = np.r_[:n, n + np.sort(order[((np.arange(room) + 0.5) * pool / room).astype(int)])]
    thinned = sample.take(rows)
    weights = np.r_[thinned.weights[:n], thinned.weights[n:] * pool / room]
    return rows, replace(thinned, weights=weights / weights.mean())
