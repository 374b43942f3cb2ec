"""How well predicted effects rank patients (Yadlowsky et al., 2025).

Each fold is ranked by a model of the earlier folds alone. Under plain cross-fitting every fold's
noise would enter the others' ranks, and the tests would reject too often.
"""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.estimate import Estimate, Moments
from ssitr.evaluation.reports.contrasts import Estimates, others
from ssitr.models.features import Features, covariates
from ssitr.models.outcome import BuiltIn
from ssitr.scores.scores import Scores

SHARES = np.arange(1, 21) / 20
N_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Ranked:
    """The labeled rows after the first fold, with the rewards that earlier folds predict."""

    rows: Ints
    folds: Ints
    scores: Scores
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """Estimates of benefit, which is positive where treatment is better.

    Attributes
    ----------
    toc, gain : Estimates
        For each of the top `SHARES`: its mean benefit less that of all, and its total per patient.
    areas : Estimates
        The AUTOC and the Qini coefficient.
    groups : Estimates
        The effect, in the outcome's direction, in each quantile group from the top down.
    """

    toc: Estimates
    gain: Estimates
    areas: Estimates
    groups: Estimates


def rank_in_sequence(sample: Sample, scores: Scores, folds: Ints) -> Ranked:
    """Predict each fold from the earlier ones; the last fold's own scores did so already.

    Folds that hold one arm alone predict no effect.
    """
    n = scores.n_labeled
    folds, predicted = folds[:n], scores.means.copy()
    plain = sample.censoring is None and sample.surrogates is None
    paid = (scores.prices[:n] * scores.received).sum(axis=1)
    labeled = Sample(
        rule=sample.rule[:n],
        intercept=sample.intercept,
        adjust=sample.adjust[:n],
        outcome=sample.sign * sample.outcome if plain else scores.reward + paid,
        arm=scores.arm[:n],
        cost=np.zeros(scores.n_arms),
        sign=1.0,
        weights=scores.weights[:n],
        indicators=sample.indicators,
    )
    for fold in range(1, folds.max() + (not scores.shrunk)):
        before, rows = np.flatnonzero(folds < fold), np.flatnonzero(folds == fold)
        if len(np.unique(labeled.arm[before])) < 2:
            predicted[rows] = -scores.prices[rows]
            continue
        earlier = labeled.take(before)
        model = BuiltIn.fit(earlier, Features.of(earlier), scores.propensity[before])
        predicted[rows] = model(covariates(labeled, rows)) - scores.prices[rows]
    rows = np.flatnonzero(folds > 0)
    return Ranked(rows, folds[rows], scores.take(rows), predicted[rows])


def rank_curves(ranked: Ranked, reference: int) -> Curves:
    """Rank rows by the benefit of their most promising arm, within each fold."""
    scores, arms = ranked.scores, np.array(others(ranked.scores.n_arms, reference))
    benefits = ranked.predicted[:, arms] - ranked.predicted[:, [reference]]
    best, weights = scores.following(arms[benefits.argmax(axis=1)]), scores.label_weights
    benefit = best.labeled[:, 0] - scores.labeled[:, reference]
    contrast = best.variance_weights[..., 0] - scores.variance_weights[..., reference]
    priority, ranks = np.round(benefits.max(axis=1) / scores.unit, 12), np.empty((4, len(weights)))
    for fold in np.unique(ranked.folds):
        rows = ranked.folds == fold
        ranks[:, rows] = rank_weights(priority[rows], weights[rows])
    centred = (benefit - weights @ benefit) * np.sqrt(1 + 1 / max(scores.freedom, 1)) / scores.unit

    def mean(multiples: Floats) -> Moments:
        terms = multiples * centred
        totals = scores.unit_totals(weights * (terms - weights @ terms))
        own = weights * multiples
        return Estimate(float(own @ benefit), totals, own * contrast).moments(scores)

    def top(share: float) -> Floats:
        return np.asarray(((share - ranks[0]) / ranks[1]).clip(0, 1))

    groups = (N_GROUPS * (top((k + 1) / N_GROUPS) - top(k / N_GROUPS)) for k in range(N_GROUPS))
    return Curves(
        toc=Estimates.of([mean(np.round(top(share) / share - 1, 12)) for share in SHARES]),
        gain=Estimates.of([mean(top(share)) for share in SHARES]),
        areas=Estimates.of([mean(each) for each in ranks[2:]]),
        groups=Estimates.of([mean(each) for each in groups], scores.sign),
    )


def rank_weights(priority: Floats, weights: Floats) -> Floats:
    """Return the share above each row, the share tied with it, and its AUTOC and Qini weights.

    Each area is the weighted mean of the scores times those. Tied rows share their mean.
    """
    order = np.argsort(-priority, kind="stable")
    tie = np.unique(-priority, return_inverse=True)[1]
    shares = weights[order] / weights.sum()
    reached, tied = shares.cumsum(), np.bincount(tie[order], shares)
    autoc = (shares / reached)[::-1].cumsum()[::-1] - 1
    qini = shares[::-1].cumsum()[::-1] - shares @ reached
    areas = [np.bincount(tie[order], shares * each) / tied for each in (autoc, qini)]
    return np.array([tied.cumsum() - tied, tied, *np.round(areas, 12)])[:, tie]
