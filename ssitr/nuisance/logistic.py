"""Logistic regression by Newton's method, over blocks of rows, from a warm start."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.errors import SsitrWarning
from ssitr.nuisance.least_squares import gram, solve

_MOST_STEPS = 200
_TRUSTED_STEPS = 15
_MOST_HALVINGS = 50
_LONGEST_STEP = 2.0
_COLD_TOLERANCE = 1e-7
_WARM_TOLERANCE = 0.5


def probability(index: Floats) -> Floats:
    """Return the logistic function of an index; NumPy's tanh is vectorised and cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * index)


def fit_logistic(
    columns: Callable[[slice], Floats],
    blocks: Sequence[slice],
    target: Bools | Floats,
    weights: Floats,
    start: Floats | None = None,
) -> Floats:
    """Return the maximum-likelihood coefficients; the first of the `columns` is the constant.

    From a `start`, as in a resample, steps end once they are well within one standard error.
    An outlying covariate makes full steps overshoot, so late ones must raise the likelihood.
    """
    first = columns(blocks[0])
    tolerance = _COLD_TOLERANCE if start is None else _WARM_TOLERANCE
    if start is None:
        share = np.clip(weights @ target / weights.sum(), 1e-9, 1 - 1e-9)
        start = np.r_[np.log(share / (1 - share)), np.zeros(len(first) - 1)]
    coefficients = start
    for count in range(_MOST_STEPS):
        gradient, information = np.zeros(len(first)), np.zeros((len(first), len(first)))
        for rows in blocks:
            block = first if rows.start == 0 else columns(rows)
            fitted = probability(coefficients @ block)
            gradient += block @ (weights[rows] * (target[rows] - fitted))
            information += gram(block, weights[rows] * (fitted * (1 - fitted) + 1e-12))
        step = solve(information, gradient)
        move = step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if count >= _TRUSTED_STEPS:
            move = _shortened(partial(_loss, columns, blocks, target, weights), coefficients, move)
        coefficients = coefficients + move
        if step @ gradient < tolerance:
            return coefficients
    warnings.warn(
        "A logistic model of treatment or labeling did not converge, because the covariates "
        "predict it almost perfectly. Check the overlap, and remove covariates that determine it.",
        SsitrWarning,
        stacklevel=2,
    )
    return coefficients


def _loss(
    columns: Callable[[slice], Floats],
    blocks: Sequence[slice],
    target: Bools | Floats,
    weights: Floats,
    coefficients: Floats,
) -> float:
    """Return minus the log likelihood."""
    index = np.concatenate([coefficients @ columns(rows) for rows in blocks])
    return float(weights @ (np.logaddexp(0, index) - target * index))


def _shortened(loss: Callable[[Floats], float], start: Floats, move: Floats) -> Floats:
    """Halve a move until it does not raise the loss."""
    before = loss(start)
    for _ in range(_MOST_HALVINGS):
        if loss(start + move) <= before:
            break
        move = move / 2
    return move
