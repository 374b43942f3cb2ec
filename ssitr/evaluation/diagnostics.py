"""Overlap, balance and effective sample size, and labeled against unlabeled rows."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.labeling import random_labeling_p_value
from ssitr.models.propensity import propensity_floor
from ssitr.runtime.blocks import block_total

N_BINS = 40
_LEAST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Checks:
    """Aggregates that show how far the weights can be trusted; none describes one patient.

    Covariates are the rule's columns, less any intercept, then the confounders. Differences are
    from the mean of all rows, in standard deviations of the labeled rows.

    Attributes
    ----------
    rows, clipped : ndarray of shape (arms,)
        The labeled rows in each arm, and those whose propensity for the arm was raised.
    effective_rows : ndarray of shape (arms,)
        Kish's effective sample size under the inverse-probability weights.
    quantiles : ndarray of shape (arms, 3)
        The least, median and greatest propensity for each arm.
    histogram : ndarray of shape (arms, 2, N_BINS)
        Counts over [0, 1] of each arm's propensity, among rows that did not get it, then that did.
    before, after : ndarray of shape (arms, covariates)
        Each arm's difference, without those weights and with them.
    labeled_mean, unlabeled_mean, labeled_difference : ndarray of shape (covariates,)
        The two sets of rows in the user's units, and the first less the second in those SDs.
    labeling_p_value : float
        Tests that labeling is completely at random.
    """

    rows: Ints
    clipped: Ints
    effective_rows: Floats
    quantiles: Floats
    histogram: Ints
    before: Floats
    after: Floats
    labeled_mean: Floats
    unlabeled_mean: Floats
    labeled_difference: Floats
    labeling_p_value: float


def run_checks(sample: Sample, propensity: Floats, label_weights: Floats) -> Checks:
    """Check the propensities, of shape (labeled, arms), and label weights that scores use."""
    features, n = Features.of(sample), sample.n_labeled
    x, received = features.labeled, sample.arm[:n] == np.arange(sample.n_arms)[:, None]
    plain, inverse = received * sample.weights[:n], received * label_weights / propensity.T
    labeled, unlabeled = (
        x @ sample.weights[:n] / sample.weights[:n].sum(),
        _unlabeled_mean(features),
    )
    share = sample.weights[:n].sum() / sample.weights.sum()
    target = np.where(np.isnan(unlabeled), labeled, share * labeled + (1 - share) * unlabeled)
    bins = np.minimum(propensity.T * N_BINS, N_BINS - 1).astype(int) + N_BINS * received
    return Checks(
        rows=received.sum(axis=1),
        clipped=(propensity <= propensity_floor(sample)).sum(axis=0),
        effective_rows=inverse.sum(axis=1) ** 2 / (inverse**2).sum(axis=1),
        quantiles=np.quantile(propensity, [0, 0.5, 1], axis=0).T,
        histogram=np.array([np.bincount(b, minlength=2 * N_BINS).reshape(2, -1) for b in bins]),
        before=(plain @ x.T / plain.sum(axis=1, keepdims=True) - target)[:, 1:],
        after=(inverse @ x.T / inverse.sum(axis=1, keepdims=True) - target)[:, 1:],
        labeled_mean=features.raw(labeled),
        unlabeled_mean=features.raw(unlabeled),
        labeled_difference=(labeled - unlabeled)[1:],
        labeling_p_value=random_labeling_p_value(features),
    )


def _unlabeled_mean(features: Features) -> Floats:
    """Return the means over unlabeled rows, and NaN where too few would give a patient away."""
    sample = features.sample
    unlabeled = np.arange(sample.n_rows) >= sample.n_labeled
    weights = sample.weights * unlabeled
    totals = block_total(lambda rows: features.observed(rows) @ weights[rows], sample.n_rows)
    adjusted = unlabeled & ~np.isnan(sample.adjust[:, :1]).any(axis=1)
    sets = unlabeled, adjusted
    sums = [weights.sum(where=rows) if rows.sum() >= _LEAST_ROWS else np.nan for rows in sets]
    return np.asarray(
        totals / np.repeat(np.array(sums), [1 + features.n_rule, sample.adjust.shape[1]])
    )
