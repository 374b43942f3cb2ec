"""Types of outcome: each one's mean and distribution, given a linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, gammaincinv, ndtri, stdtrit

from ssitr.arrays import Floats

HORIZON = 24


@dataclass(frozen=True)
class Family:
    """A family of distributions, whose mean rises with the linear predictor.

    Attributes
    ----------
    mean : callable
        Of the linear predictor.
    quantile : callable
        Of a probability and the mean; for a survival time, the linear predictor.
    unit : float
        The scale of baselines and effects in the linear predictor.
    bounded : bool
        Whether the mean is a probability.
    """

    mean: Callable[[Floats], Floats]
    quantile: Callable[[Floats, Floats], Any]
    unit: float = 1.0
    bounded: bool = False


def _capped_exp(eta: Floats) -> Floats:
    """Level off at about 20, so that skewed covariates leave the variance finite."""
    return np.asarray(np.exp(-np.logaddexp(-eta, -3)))


def _count(u: Floats, mean: Floats) -> Any:
    """Negative binomial, with variance mean + mean^2 / 4."""
    from scipy.stats import nbinom

    return nbinom.ppf(u, 4, 4 / (4 + mean))


OUTCOMES = {
    "normal": Family(np.asarray, lambda u, mean: mean + ndtri(u)),
    "heavy-tailed": Family(np.asarray, lambda u, mean: mean + stdtrit(3, u) / np.sqrt(3)),
    "heteroscedastic": Family(
        np.asarray, lambda u, mean: mean + (0.2 + 1.5 * expit(2 * mean)) * ndtri(u)
    ),
    "binary": Family(lambda eta: expit(eta - 0.5), lambda u, mean: u > 1 - mean, 1.5, True),
    "rare": Family(lambda eta: expit(eta - 3), lambda u, mean: u > 1 - mean, 1.2, True),
    "count": Family(lambda eta: 2 * _capped_exp(eta), _count, 0.6),
    "cost": Family(
        lambda eta: 1000 * _capped_exp(eta), lambda u, mean: mean * gammaincinv(1.0, u), 0.6
    ),
}


def survival_time(estimand: str, tied: bool, shape: float) -> Family:
    """Return Weibull times with proportional hazards, rounded up to whole numbers if `tied`."""

    def rate(eta: Floats) -> Floats:
        return np.asarray(0.6 * np.exp(-eta) / HORIZON**shape)

    def mean(eta: Floats) -> Floats:
        rates = rate(eta)
        return survival_mean(lambda t: np.exp(-rates * t**shape), HORIZON, estimand, tied)

    def quantile(u: Floats, eta: Floats) -> Any:
        time = (-np.log1p(-u) / rate(eta)) ** (1 / shape)
        return np.ceil(time) if tied else time

    return Family(mean, quantile)


def survival_mean(
    survival: Callable[[float], Floats], horizon: float, estimand: str, whole: bool
) -> Floats:
    """Return the chance of passing the horizon, or the restricted mean, from P(T > t).

    Times are `whole` numbers, or else continuous and integrated by Gauss-Legendre in their root.
    """
    if estimand == "survival":
        return survival(horizon)
    if whole:
        return np.asarray(sum(survival(t) for t in range(int(horizon))))
    nodes, weights = np.polynomial.legendre.leggauss(24)
    pairs = zip((nodes + 1) / 2, weights, strict=True)
    return np.asarray(horizon * sum(w * root * survival(horizon * root**2) for root, w in pairs))
