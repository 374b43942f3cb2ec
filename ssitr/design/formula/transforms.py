"""Transforms that learn their constants from the fitted rows and apply them to any rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.formula import splines
from ssitr.design.frames.levels import Coded
from ssitr.design.limits import MAX_DEGREE, MAX_LEVELS

State: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Transform:
    """`learn(x, *options)` gives the state, and `apply(x, **state)` the columns, one to a row."""

    learn: Callable[..., State]
    apply: Callable[..., Any]


def _learn_scale(x: Floats, center: float = True, scale: float = True) -> State:
    center = x.mean() if center is True else center
    if scale is True:
        spread = np.sqrt(np.sum((x - center) ** 2) / max(len(x) - 1, 1))
        scale = spread if np.ptp(x) else 1.0
    return {"center": float(center), "scale": float(scale or 1.0)}


def _scale(x: Floats, center: float, scale: float) -> Floats:
    return (x - center) / scale


def _learn_poly(x: Floats, degree: float = 1, raw: bool = False) -> State:
    """Find the three-term recurrence of the polynomials that are orthonormal on `x`."""
    degree = splines.whole_option(degree, "the degree", 1, MAX_DEGREE)
    if raw:
        return {"centers": (0.0,) * degree, "norms": ()}
    if len(np.unique(x)) <= degree:
        raise ValueError(f"degree {degree} needs more than {degree} distinct values")
    centers, norms = [], [float(np.sqrt(len(x)))]
    before, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
    for _ in range(degree):
        centers.append(float(x @ current**2))
        following = (x - centers[-1]) * current - norms[-1] * before
        norms.append(float(np.linalg.norm(following)))
        before, current = current, following / norms[-1]
    return {"centers": tuple(centers), "norms": tuple(norms)}


def _poly(x: Floats, centers: tuple[float, ...], norms: tuple[float, ...]) -> Floats:
    splines.whole_option(len(centers), "the degree", 1, MAX_DEGREE)
    if not norms:
        return np.array([x**power for power in range(1, len(centers) + 1)])
    basis = [np.zeros(len(x)), np.full(len(x), 1 / norms[0])]
    for center, (norm, following) in zip(centers, pairwise(norms), strict=True):
        basis.append(((x - center) * basis[-1] - norm * basis[-2]) / following)
    return np.array(basis[2:])


def _learn_cut(x: Floats, breaks: Any, right: bool = True, include_lowest: bool = False) -> State:
    if not isinstance(breaks, tuple):
        count = splines.whole_option(breaks, "the number of intervals", 2, MAX_LEVELS)
        breaks = np.linspace(x.min(), x.max(), count + 1)
        breaks[[0, -1]] += np.ptp(x) * np.array([-1e-3, 1e-3])
    edges = tuple(sorted(map(float, breaks)))
    if len(set(edges)) < max(len(edges), 2):
        raise ValueError("the breaks must be two or more distinct numbers")
    return {"breaks": edges, "right": bool(right), "include_lowest": bool(include_lowest)}


def _cut(x: Floats, breaks: tuple[float, ...], right: bool, include_lowest: bool) -> Coded:
    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0]], codes[x == breaks[-1]] = 0, len(breaks) - 2
    codes[codes == len(breaks) - 1] = -1
    edges = [edge * np.inf if abs(edge) == sys.float_info.max else edge for edge in breaks]
    distinct = len({f"{edge:g}" for edge in edges}) == len(edges)
    spans = pairwise(f"{edge:g}" if distinct else repr(edge) for edge in edges)
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in spans]
    if include_lowest:
        labels[0 if right else -1] = f"[{labels[0 if right else -1][1:-1]}]"
    return Coded("cut", codes, tuple(labels), declared=True)


TRANSFORMS = {
    "scale": Transform(_learn_scale, _scale),
    "center": Transform(lambda x: _learn_scale(x, scale=False), _scale),
    "poly": Transform(_learn_poly, _poly),
    "cut": Transform(_learn_cut, _cut),
    "bs": Transform(splines.learn_basis, splines.basis),
    "ns": Transform(splines.learn_natural, splines.natural),
}
STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": lambda x: np.mean(x),
    "median": lambda x: np.median(x),
    "min": lambda x: np.min(x),
    "max": lambda x: np.max(x),
    "sd": lambda x: np.std(x, ddof=1),
    "std": lambda x: np.std(x),
    "quantile": lambda x, probs: np.quantile(x, probs),
}
