"""Weights that make the labeled rows stand for all rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from ssitr.arrays import Floats
from ssitr.models.features import Features
from ssitr.models.logistic import Logistic, probability
from ssitr.runtime.blocks import block_total

RANDOM_LABELING_LEVEL = 0.001


@dataclass(frozen=True, eq=False)
class Labeling:
    """The chance of having an outcome, as a product of two logistic models.

    Attributes
    ----------
    complete : ndarray or None
        Models having a treatment and the confounders, given what every row has.
    labeled : ndarray or None
        Models having an outcome among such rows, given the covariates and the treatment.
        Either model is None where all of its rows pass.
    """

    complete: Floats | None
    labeled: Floats | None

    def __call__(self, features: Features) -> Floats:
        """Return each labeled row's chance of having been labeled."""
        labeled = features.labeled
        chance = np.ones(labeled.shape[1])
        if self.complete is not None:
            chance *= probability(self.complete @ features.fill(labeled))
        if self.labeled is not None:
            chance *= probability(self.labeled @ _with_arms(features, labeled, slice(len(chance))))
        return chance


class LabelingRegressions:
    """The two regressions behind a `Labeling`."""

    def __init__(self, features: Features) -> None:
        sample, complete = features.sample, features.complete
        self._both: list[Logistic | None] = [None, None]
        if not complete.all():
            self._both[0] = Logistic(features.shared, complete, sample.weights)
        if complete.sum() > sample.n_labeled:
            columns, weights = partial(_observed_with_arms, features), features.complete_weights
            self._both[1] = Logistic(columns, np.arange(len(weights)) < sample.n_labeled, weights)

    def fit(self, multipliers: Floats | None = None) -> Labeling:
        """Fit both, as `Logistic.fit` does."""
        return Labeling(*(None if each is None else each.fit(multipliers) for each in self._both))


def label_weights(chance: Floats, weights: Floats) -> Floats:
    """Return ``weights / chance`` scaled to sum to 1.

    An inverse chance is capped at the square root of n times their harmonic mean, which bounds
    the variance and leaves no bias in the limit.
    """
    inverse = weights / np.maximum(chance, chance.mean() / max(np.sqrt(len(chance)), 10))
    return np.asarray(inverse / inverse.sum())


def _with_arms(features: Features, block: Floats, rows: slice) -> Floats:
    sample = features.sample
    return np.vstack([block, sample.arm[rows] == np.arange(1, sample.n_arms)[:, None]])


def _observed_with_arms(features: Features, rows: slice) -> Floats:
    return _with_arms(features, features.observed(rows), rows)


def random_labeling_p_value(features: Features) -> float:
    """Return the p-value of the score test that labeling is unrelated to all that rows have."""
    sample = features.sample
    n, total = sample.n_labeled, sample.n_rows
    if n == total:
        return 1.0
    all_have_arms = (sample.arm >= 0).all()

    def columns(rows: slice) -> Floats:
        block = features.shared(rows)
        return _with_arms(features, block, rows) if all_have_arms else block

    moments = block_total(lambda rows: (block := columns(rows)) @ block.T, total)
    labeled = columns(slice(n)).sum(axis=1)
    # Unscaled, one outlying unlabeled row would hide every other column from the solver.
    lengths = np.sqrt(np.maximum(moments.diagonal(), 1))
    moments, labeled = moments / np.outer(lengths, lengths), labeled / lengths
    fit, _, rank, _ = np.linalg.lstsq(moments, labeled, rcond=1e-10)
    explained = (fit @ labeled - n * n / total) / (n * (1 - n / total))
    return float(chdtrc(rank - 1, total * max(explained, 0))) if rank > 1 else 1.0
