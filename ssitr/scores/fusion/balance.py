"""Weight every arm to the whole population, and measure how well that went."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import Features, covariates
from ssitr.scores.fusion.calibration import calibration_weights, effective_size


@dataclass(frozen=True, eq=False)
class Balance:
    """Each arm against the population.

    Attributes
    ----------
    before, after : ndarray of shape (arms, columns)
        The arm's mean less the population's, in SDs, without and with calibration.
    sizes, effective_sizes : ndarray of shape (arms,)
    exact : ndarray of shape (arms,)
        Whether the weights reach the population's means.
    """

    before: Floats
    after: Floats
    sizes: Ints
    effective_sizes: Floats
    exact: Bools


def arm_rows(sample: Sample) -> list[Ints]:
    """Return the positions of each arm's labeled rows."""
    arm = sample.arm[: sample.n_labeled]
    ends = np.cumsum(np.bincount(arm, minlength=sample.n_arms))
    return np.split(np.argsort(arm, kind="stable"), ends[:-1])


def balance_arms(sample: Sample, columns: Floats, gamma: float | None) -> tuple[Floats, Balance]:
    """Return weights for the labeled rows that sum to 1 in each arm, and their balance.

    `columns` has every row, labeled or not. With no `gamma` the sampling weights are kept.
    """
    rows, labeled = arm_rows(sample), columns[: sample.n_labeled]
    target = _population_means(sample, columns)
    scale = np.where(np.ptp(labeled, axis=0) > 0, labeled.std(axis=0), np.inf)
    weights, exact = np.empty(sample.n_labeled), np.zeros(len(rows), dtype=bool)
    before, after = np.empty((2, len(rows), len(target)))
    for arm, r in enumerate(rows):
        X, base = labeled[r], sample.weights[r] / sample.weights[r].sum()
        weights[r] = base
        if gamma is not None:
            calibration = calibration_weights(X, target, gamma, base)
            weights[r], exact[arm] = calibration.weights, calibration.exact
        before[arm], after[arm] = np.stack([base, weights[r]]) @ (X - target) / scale
    sizes = np.array([len(r) for r in rows])
    effective_sizes = np.array([effective_size(weights[r]) for r in rows])
    return weights, Balance(before, after, sizes, effective_sizes, exact)


def _population_means(sample: Sample, columns: Floats) -> Floats:
    """Average over all rows; what unlabeled rows lack is predicted from the rule's columns."""
    shares = sample.weights / sample.weights.sum()
    absent = np.isnan(columns)
    means: Floats = shares @ np.where(absent, 0, columns)
    if absent.any():
        z = Features.of(sample, lacking=False).standardise(covariates(sample, slice(None)))
        rule = np.column_stack([np.ones(sample.n_rows), z[: len(z) - sample.adjust.shape[1]].T])
        known = ~absent.any(axis=1)
        root = np.sqrt(shares[known])[:, None]
        slopes = np.linalg.lstsq(rule[known] * root, columns[known] * root)[0]
        means += shares[~known] @ (absent[~known] * (rule[~known] @ slopes))
    return means
