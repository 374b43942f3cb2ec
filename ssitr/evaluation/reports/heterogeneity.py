"""Tests that every effect is the same for all patients."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from ssitr.arrays import Floats
from ssitr.evaluation.reports.ranking import Ranked
from ssitr.scores.chi_square import chi_square
from ssitr.scores.scores import Scores

_NEGLIGIBLE = 1e-20


@dataclass(frozen=True)
class Heterogeneity:
    """Three tests on the held-out scores, combined by Simes's method.

    Attributes
    ----------
    statistic : float
        The normal deviate of the most significant test; greater means more heterogeneity.
    pvalue : float
    slopes, largest_slope, calibration : float
        Each test's p-value: of all the covariates' slopes together; of the largest one, allowing
        for their number; and that effects rise with those predicted from earlier folds.
    """

    statistic: float
    pvalue: float
    slopes: float
    largest_slope: float
    calibration: float


def find_heterogeneity(scores: Scores, z: Floats, ranked: Ranked) -> Heterogeneity:
    """Test for slopes in the labeled rows' covariates `z`, and for any form that a model finds."""
    p_values = np.array([*slope_tests(scores, z), _calibration(ranked)])
    combined = (np.sort(p_values) * len(p_values) / np.arange(1, len(p_values) + 1)).min()
    statistic = -ndtri(p_values.min().clip(1e-300, 1 - 1e-16))
    return Heterogeneity(*map(float, (statistic, combined, *p_values)))


def slope_tests(scores: Scores, z: Floats) -> tuple[float, float]:
    """Return the p-values of robust score tests for all slopes in `z`, and for the largest."""
    weights, effects = _weighted_effects(scores)
    slopes = z - (z @ weights)[:, None]
    by_arm = [scores.unit_totals(slopes * each) for each in effects] if len(z) else [z]
    totals = np.vstack(by_arm[len(by_arm) == 2 :])
    spread = np.einsum("ij,ij->i", totals, totals)
    totals = totals[spread > _NEGLIGIBLE] / np.sqrt(spread[spread > _NEGLIGIBLE, None])
    if not len(totals):
        return 1.0, 1.0
    moments = totals.sum(axis=1)
    statistic, rank = chi_square(moments, totals @ totals.T)
    largest = min(len(moments) * chdtrc(1, (moments**2).max()), 1)
    return float(chdtrc(rank, statistic)), float(largest)


def _calibration(ranked: Ranked) -> float:
    scores = ranked.scores
    weights, effects = _weighted_effects(scores)
    predicted = ranked.predicted / scores.unit
    for fold in np.unique(ranked.folds):
        rows = ranked.folds == fold
        predicted[rows] -= np.average(predicted[rows], axis=0, weights=weights[rows])
    totals = scores.unit_totals((predicted.T * effects).sum(axis=0))
    return (
        float(ndtr(-totals.sum() / np.sqrt(totals @ totals)))
        if totals @ totals > _NEGLIGIBLE
        else 1.0
    )


def _weighted_effects(scores: Scores) -> tuple[Floats, Floats]:
    """Return each row's weight, and its weighted and centred score of each arm against the mean.

    A constant effect has the same mean under any weights, so rows count by their precision.
    """
    weights = scores.weights[: scores.n_labeled] / (1 / scores.propensity).sum(axis=1)
    weights /= weights.sum()
    effects = (scores.labeled.T - scores.labeled.mean(axis=1)) / scores.unit
    return weights, weights * (effects - (effects @ weights)[:, None])
