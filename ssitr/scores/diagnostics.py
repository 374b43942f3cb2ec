"""Overlap, balance and effective sample size, and labeled against unlabeled rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import covariates
from ssitr.models.propensity import propensity_floor
from ssitr.numerics.chi_square import chi_square
from ssitr.runtime.blocks import block_total
from ssitr.scores.fusion.calibration import effective_size
from ssitr.scores.scorer import Scorer

N_BINS = 40
_LEAST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Checks:
    """Aggregates that show how far the weights can be trusted; none describes one patient.

    Covariates are the rule's columns, less any intercept, then the confounders. Differences are
    from the population's mean, in standard deviations of the labeled rows.

    Attributes
    ----------
    rows, clipped : ndarray of shape (arms,)
        The labeled rows in each arm, and those whose propensity for the arm was raised.
    effective_rows : ndarray of shape (arms,)
        Kish's effective sample size under the inverse-probability weights.
    quantiles : ndarray of shape (arms, 3)
        The least, median and greatest propensity for each arm, among the rows that could get it.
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


def run_checks(scorer: Scorer) -> Checks:
    """Check the weights that the estimates used, each arm against the rows that could get it."""
    rows, found = scorer.cross_fit.training
    found = found.without_surrogates().grouped(scorer.groups)
    whole = scorer.cross_fit.given.grouped(scorer.groups)
    n, received, propensity = len(found.reward), found.received.T, found.propensity
    x, allowed = covariates(whole, slice(n)), whole.allowed[:n]
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    plain = received * whole.weights[:n]
    inverse = found.inverse.T * found.label_weights * found.compared
    first = np.arange(whole.n_rows) < n
    labeled, unlabeled = _means(whole, first, 0), _means(whole, ~first, _LEAST_ROWS)
    members = whole.allowed.T[: 1 if whole.available is None else None]
    population = replace(whole, weights=scorer.target)
    target = np.array([_means(population, each, 0) for each in members])
    bins = np.minimum(propensity.T * N_BINS, N_BINS - 1).astype(int) + N_BINS * received
    clipped = allowed & (propensity <= propensity_floor(whole) * (1 + 1e-9))
    quantiles = [
        np.quantile(e[own], [0, 0.5, 1]) for e, own in zip(propensity.T, allowed.T, strict=True)
    ]
    return Checks(
        rows=received.sum(axis=1),
        clipped=clipped.sum(axis=0),
        effective_rows=np.array([effective_size(weights) for weights in inverse]),
        quantiles=np.array(quantiles),
        histogram=np.array([np.bincount(b, minlength=2 * N_BINS).reshape(2, -1) for b in bins]),
        before=(plain @ x / plain.sum(axis=1, keepdims=True) - target) / scale,
        after=(inverse @ x / (inverse.sum(axis=1, keepdims=True) + 1e-300) - target) / scale,
        labeled_mean=labeled,
        unlabeled_mean=unlabeled,
        labeled_difference=(labeled - unlabeled) / scale,
        labeling_p_value=_labeling_p_value(whole.take(rows)),
    )


def _means(sample: Sample, member: Bools, fewest: int) -> Floats:
    """Return some rows' means; under the `fewest` would give a patient away, and gives NaN."""
    weights = sample.weights * member

    def totals(rows: slice) -> Floats:
        x = covariates(sample, rows)
        known, own = ~np.isnan(x), weights[rows]
        return np.array([own @ np.where(known, x, 0), own @ known, 1.0 * member[rows] @ known])

    sums, weight, count = block_total(totals, sample.n_rows)
    return np.asarray(sums / np.where((count >= fewest) & (weight > 0), weight, np.nan))


def _labeling_p_value(sample: Sample) -> float:
    """Return the p-value of the score test that labeling is unrelated to all that rows have."""
    n, total = sample.n_labeled, sample.n_rows
    if n == total:
        return 1.0
    x = covariates(sample, slice(None))
    arms = sample.arm[:, None] == np.arange(1, sample.n_arms if (sample.arm >= 0).all() else 1)
    x = np.hstack([x[:, ~np.isnan(x).any(axis=0)], arms])
    x = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    statistic, rank = chi_square(x[:n].sum(axis=0), x.T @ x)
    return float(chdtrc(rank, statistic * total**2 / (n * (total - n)))) if rank else 1.0
