"""Folds for cross-fitting, and the thinning of a large unlabeled pool."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ssitr.arrays import Ints
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.runtime.parallel import run_tasks

Fit = TypeVar("Fit")

N_FOLDS = 5
_POOL_PER_LABELED_ROW = 5
_SMALLEST_THINNED_POOL = 10_000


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


def fit_by_fold(
    sample: Sample,
    folds: Ints,
    fit: Callable[[Sample, np.random.Generator], Fit],
    *,
    rng: np.random.Generator,
    n_jobs: int | None,
    prefer: str = "threads",
) -> list[Fit]:
    """Return, for each fold, ``fit(rows of the other folds, generator)``."""
    n, n_folds = sample.n_labeled, int(folds.max()) + 1
    counts = np.zeros((n_folds, sample.n_arms), int)
    np.add.at(counts, (folds[:n], sample.arm[:n]), 1)
    if ((counts > 0).sum(axis=0) == 1).any():
        raise SsitrError(
            "All labeled rows of an arm lie in one cluster, so none of them can be held out. "
            "Drop that arm, or use a finer `cluster`."
        )
    seeds = list(enumerate(rng.integers(2**63, size=n_folds).tolist()))
    task = partial(_fit_without, sample, folds, fit)
    return run_tasks(task, seeds, n_jobs=n_jobs, label="Cross-fitting", prefer=prefer)


def thin(sample: Sample, rng: np.random.Generator, rows: Ints | None = None) -> Sample:
    """Take `rows`, letting a random part of a large unlabeled pool stand for all of it."""
    if rows is None:
        rows = np.arange(sample.n_rows)
    n = int(np.searchsorted(rows, sample.n_labeled))
    pool, room = len(rows) - n, max(_POOL_PER_LABELED_ROW * n, _SMALLEST_THINNED_POOL)
    if pool <= room:
        return sample if len(rows) == sample.n_rows else sample.take(rows)
    kept = n + np.sort(rng.choice(pool, room, replace=False, shuffle=False))
    thinned = sample.take(rows[np.r_[:n, kept]])
    weights = np.r_[thinned.weights[:n], thinned.weights[n:] * pool / room]
    return replace(thinned, weights=weights / weights.mean())


def _fit_without(
    sample: Sample,
    folds: Ints,
    fit: Callable[[Sample, np.random.Generator], Fit],
    item: tuple[int, int],
) -> Fit:
    fold, seed = item
    rng = np.random.default_rng(seed)
    return fit(thin(sample, rng, np.flatnonzero(folds != fold)), rng)
