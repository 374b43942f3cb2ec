"""Weights that give a set of rows the means of a target population."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ssitr.api.fusing import read_gamma
from ssitr.arrays import Floats
from ssitr.design.frames.numeric import finite_matrix, frame_or_none
from ssitr.design.frames.r_session import native
from ssitr.errors import SsitrError, SsitrWarning
from ssitr.runtime.pool import single_threaded_blas
from ssitr.scores.fusion.calibration import calibration_weights, effective_size


def calibrate(X: Any, target: Any, gamma: float | str = 0, *, weights: Any = None) -> Any:
    """Find the least uneven weights under which the columns of `X` have the means `target`.

    Parameters
    ----------
    X : array_like or frame
        Numeric covariates, one row for each case.
    target : array_like, mapping or frame
        A mean for each column, or the rows of a population whose means are wanted. Where both
        `X` and `target` have names, they are matched by name.
    gamma : float or {"entropy", "empirical_likelihood"}
        The Cressie-Read parameter that measures unevenness: 0 is entropy balancing, -1 empirical
        likelihood, and 1 least squares among weights that are not negative.
    weights : array_like, optional
        Positive sampling weights to stay close to, matched with the rows by position.

    Returns
    -------
    ndarray or Series
        Weights that sum to 1. A frame gives a Series on its index.

    Warns
    -----
    SsitrWarning
        If no weights reach the target. Those returned come as close as they can while keeping a
        third of the effective sample size.

    Examples
    --------
    >>> calibrate([[0.0], [0.0], [1.0]], [0.5]).round(6)
    array([0.25, 0.25, 0.5 ])
    """
    frame = frame_or_none(X, "X")
    values = np.ascontiguousarray(finite_matrix(X if frame is None else frame, "X"))
    if not len(values):
        raise SsitrError("X has no rows. Pass at least one case.")
    means = _read_target(native(target), frame, values.shape[1])
    with single_threaded_blas():
        fit = calibration_weights(values, means, read_gamma(gamma), _base(weights, len(values)))
    if not fit.exact:
        names = range(len(means)) if frame is None else frame.columns
        warnings.warn(_shortfall(values, means, fit.weights, names), SsitrWarning, stacklevel=2)
    return fit.weights if frame is None else pd.Series(fit.weights, frame.index, name="weight")


def _read_target(target: Any, X: pd.DataFrame | None, width: int) -> Floats:
    if isinstance(target, Mapping | pd.Series):
        target = pd.DataFrame([dict(target)])
    table = frame_or_none(target, "target")
    if table is not None and X is not None and not table.columns.equals(pd.RangeIndex(width)):
        if absent := [name for name in X.columns if name not in table.columns]:
            raise SsitrError(f"`target` lacks {absent}. Give a mean for every column of X.")
        table = table[X.columns]
    rows = finite_matrix(np.atleast_2d(target) if table is None else table, "target")
    if rows.shape[1] != width or not len(rows):
        raise SsitrError(
            f"X has {width} columns, but `target` has {rows.shape[1]}, in {len(rows)} rows. "
            "Give one mean for each column of X."
        )
    return np.asarray(rows.mean(axis=0))


def _base(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    base = finite_matrix(np.asarray(weights), "weights").ravel()
    if len(base) != n_rows or (base <= 0).any():
        raise SsitrError(
            f"`weights` has {(base > 0).sum()} positive values among {len(base)}, for {n_rows} "
            "rows. Give each row one positive weight, and drop rows of weight 0."
        )
    return base


def _shortfall(X: Floats, target: Floats, weights: Floats, names: Any) -> str:
    means = weights @ X
    spread = np.sqrt(np.mean((X - target) ** 2, axis=0))
    worst = int(np.argmax(np.abs(means - target) / np.where(spread > 0, spread, np.inf)))
    return (
        "No weights were found that reach the target, so these are the closest stable ones. "
        f"Column {names[worst]!r} is furthest off, with mean {means[worst]:.6g} against "
        f"{target[worst]:.6g}. The effective sample size is {effective_size(weights):.1f} of "
        f"{len(X)}. Balance fewer columns, or add rows that are like the target."
    )
