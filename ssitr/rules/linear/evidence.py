"""Whether the data identify a rule at all, and how the effect runs along its index."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtrit

from ssitr.arrays import Bools, Floats
from ssitr.models.least_squares import solve
from ssitr.models.propensity import TOLERATED_CLIPPING, propensity_floor
from ssitr.rules.linear.built_in import BuiltInOutcome
from ssitr.rules.linear.estimator import Estimator

_HETEROGENEITY_LEVEL = 0.01
_CLEAR = 1.96
_AMPLE_FREEDOM = 20
_MOST_BANDS = 10
_LEAST_BAND_ROWS = 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the scores say of the fitted rule, on the rows that it was fitted to.

    Attributes
    ----------
    verdict : str
        "rule" where the effect varies and each arm is clearly better on its side of the rule;
        "treated" or "control" where only that arm is clearly better for anyone; "none" where
        neither is; and "constant" where the outcome is.
    heterogeneity_p_value : float
        Tests that the effect has no slope in any of the rule's columns.
    index, effect, effect_se : ndarray
        The mean index and mean score within bands of the index, in rewards.
    """

    verdict: str
    heterogeneity_p_value: float
    index: Floats
    effect: Floats
    effect_se: Floats


def weigh_evidence(estimator: Estimator) -> Evidence:
    """Test the rule against giving one arm to all."""
    sample, outcome = estimator.sample, estimator.nuisances.outcome
    index = sample.rule[: sample.n_labeled] @ estimator.params
    weights, freedom = _support(estimator)
    p_value = _heterogeneity(estimator, weights, freedom)
    curved = isinstance(outcome, BuiltInOutcome) and not outcome.model.is_single_index
    varies = p_value < _HETEROGENEITY_LEVEL or curved
    # The supervised search picks the sides that flatter these very scores; the smooth one does not.
    treats = estimator.corrected.direction @ estimator.nuisances.coordinates >= 0
    sides = np.array([treats, ~treats]) if varies else np.ones((2, len(index)), bool)
    mean, se = _means(estimator, sides * weights)
    clear = _CLEAR if freedom >= _AMPLE_FREEDOM else stdtrit(freedom, 0.975)
    treated, control = mean[0] > clear * se[0], mean[1] < -clear * se[1]
    verdict = [["none", "control"], ["treated", "rule"]][int(treated)][int(control)]
    bands = _bands(index)
    centers = bands @ index / bands.sum(axis=1)
    constant = np.ptp(sample.reward) == 0
    effects = _means(estimator, bands * estimator.nuisances.fitted.label_weights)
    return Evidence("constant" if constant else verdict, p_value, centers, *effects)


def _support(estimator: Estimator) -> tuple[Floats, float]:
    """Return the rows' weights in the tests, and the degrees of freedom.

    Scores understate their noise where one arm is scarce. A row therefore adds to the freedom
    only its chance of its rarer arm, unless that was clipped. Where the arms barely overlap, it
    is weighted by that chance too.
    """
    sample, fitted = estimator.sample, estimator.nuisances.fitted
    rarer, weights = fitted.propensities.min(axis=1), fitted.label_weights
    clipped = fitted.propensities <= propensity_floor(sample)
    if clipped.mean(axis=0).max() > TOLERATED_CLIPPING:
        weights = weights * rarer / (weights @ rarer)
    return weights, max(float(rarer @ ~clipped.any(axis=1)) - sample.rule.shape[1], 1.0)


def _scores(estimator: Estimator) -> tuple[Floats, Floats]:
    """Return the scores, and the scores with the noise that fitting hid, for variances."""
    nuisances = estimator.nuisances
    fitted, arm = nuisances.fitted, estimator.sample.arm[: estimator.sample.n_labeled]
    return fitted.scores, fitted.scores + nuisances.hidden_noise / (arm + fitted.propensity - 1)


def _means(estimator: Estimator, weights: Floats) -> tuple[Floats, Floats]:
    """Return the mean score under each row of weights, and its standard error, which may be inf."""
    scores, noisy = _scores(estimator)
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    mean = weights @ scores
    totals = estimator.sample.cluster_totals(weights * (noisy - mean[:, None]))
    units = (estimator.sample.cluster_totals(weights) > 0).sum(axis=1)
    variance = (totals**2).sum(axis=1) * units / np.maximum(units - 2, 1)
    return mean, np.where(units > 2, np.sqrt(variance), np.inf)


def _heterogeneity(estimator: Estimator, weights: Floats, freedom: float) -> float:
    """Return the p-value of the robust score test for slopes of the scores on the rule."""
    sample = estimator.sample
    scores, noisy = _scores(estimator)
    slopes = estimator.nuisances.coordinates[int(sample.intercept) :]
    slopes = slopes - (slopes @ weights)[:, None]
    moments = slopes @ (weights * scores)
    totals = sample.cluster_totals(slopes * weights * (noisy - weights @ scores))
    if not totals.any():
        return 1.0
    statistic, size = moments @ solve(totals @ totals.T, moments), len(slopes)
    if freedom >= _AMPLE_FREEDOM:
        return float(chdtrc(size, statistic))
    return float(fdtrc(size, freedom, statistic / size))


def _bands(index: Floats) -> Bools:
    """Return indicators of bands that hold about equal numbers of rows, and keep ties together."""
    count = int(np.clip(len(index) // _LEAST_BAND_ROWS, 1, _MOST_BANDS))
    band = np.searchsorted(np.quantile(index, np.arange(1, count) / count), index)
    return np.asarray(band == np.unique(band)[:, None])
