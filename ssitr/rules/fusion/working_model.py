"""The columns of each arm's regression, and the main effect that all arms share."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ssitr.arrays import Floats, Ints
from ssitr.rules.fusion.evidence import pseudo_inverse
from ssitr.rules.fusion.least_squares import gram, least_squares
from ssitr.rules.fusion.stepwise import Family, choose_terms
from ssitr.rules.fusion.terms import Terms

_FEWEST_SPARE_ROWS = 30
_ROWS_PER_TERM = 8
_MOST_CURVES = 4
_CURVE_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """What each arm regresses on what.

    Attributes
    ----------
    X : ndarray of shape (labeled, terms)
        A constant and uncorrelated columns of unit variance.
    response : ndarray of shape (labeled,)
        The reward less the curvature that all arms share.
    n_curves : int
        How many nonlinear terms `X` spans beside the covariates.
    """

    X: Floats
    response: Floats
    n_curves: int = 0


def working_model(
    features: Floats,
    reward: Floats,
    weights: Floats,
    rows: list[Ints],
    cluster: Ints | None,
    curves: bool,
) -> WorkingModel:
    """Take out the main effect, and with `curves` add the terms that clearly differ by arm.

    The main effect is fitted beside a linear model for each arm. Fitted alone, it would bend to
    follow which arms are common where, and a linear outcome model would no longer be right.
    """
    X = _whiten(features, weights)
    spare = sum(max(len(r) - X.shape[1], 0) for r in rows)
    if spare < _FEWEST_SPARE_ROWS:
        return WorkingModel(X, reward)
    terms = Terms.candidates(features, reward)
    raw = np.vstack([reward, terms(features)])
    within = _sweep(raw, X, weights, rows)
    usable = within.var(axis=1) > 1e-8 * raw.var(axis=1)
    if not (usable[0] and usable[1:].any()):
        return WorkingModel(X, reward)
    raw, within = raw[usable][1:], within[usable]
    family = Family(within[1:], price=np.log(spare) * len(reward) / spare)
    (shared,) = choose_terms(features[:1], [family], within[0], weights)
    if len(shared):
        columns = np.vstack([features[:1], family.columns[shared]])
        coefficients = least_squares(columns, within[0], weights)[1:]
        within[0] -= coefficients @ family.columns[shared]
        curve = coefficients @ raw[shared]
        reward = reward - curve + X @ least_squares(X.T, curve, weights)
    room = int(np.median([weights[r].sum() for r in rows])) // _ROWS_PER_TERM - X.shape[1]
    own = _own_curves(within, weights, rows, cluster, min(room, _MOST_CURVES) * curves)
    if own:
        X = _whiten(np.vstack([features, raw[own] / raw[own].std(axis=1)[:, None]]), weights)
    return WorkingModel(X, reward, len(own))


def _whiten(features: Floats, weights: Floats) -> Floats:
    """Return the uncorrelated columns nearest to standardised features, whatever their order."""
    shares = weights / weights.sum()
    centered = features[1:] - (features[1:] @ shares)[:, None]
    variances, axes = np.linalg.eigh(gram(centered, shares))
    kept = variances > 1e-10
    basis = axes[:, kept] / np.sqrt(variances[kept])
    if kept.all():
        basis = basis @ axes.T
    return np.column_stack([np.ones(len(weights)), centered.T @ basis])


def _sweep(columns: Floats, X: Floats, weights: Floats, rows: list[Ints]) -> Floats:
    """Return the residuals of each of `columns` on `X` within each arm."""
    swept = np.empty_like(columns)
    for r in rows:
        block, weighted = columns[:, r], X[r] * weights[r, None]
        swept[:, r] = block - block @ weighted @ pseudo_inverse(weighted.T @ X[r]) @ X[r].T
    return swept


def _own_curves(
    within: Floats, weights: Floats, rows: list[Ints], cluster: Ints | None, room: int
) -> list[int]:
    """Add terms while a robust score test, corrected for their number, wants one in each arm."""
    chosen: list[int] = []
    threshold = chdtri(len(rows), _CURVE_LEVEL / (len(within) - 1))
    while len(chosen) < room:
        scores = within[1:] * (weights * within[0])
        statistics = sum(_squared_score(scores[:, r], r, cluster) for r in rows) + np.zeros(1)
        statistics[chosen] = 0
        if statistics.max() <= threshold:
            break
        chosen.append(int(statistics.argmax()))
        within = _sweep(within, within[1 + chosen[-1], :, None], weights, rows)
    return chosen


def _squared_score(scores: Floats, rows: Ints, cluster: Ints | None) -> Floats:
    if cluster is not None:
        order = np.argsort(cluster[rows], kind="stable")
        starts = np.unique(cluster[rows][order], return_index=True)[1]
        scores = np.add.reduceat(scores[:, order], starts, axis=1)
    squared: Floats = scores.sum(axis=1) ** 2 / (np.sum(scores**2, axis=1) + 1e-16)
    return squared
