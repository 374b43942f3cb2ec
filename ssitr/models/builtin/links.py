"""The scales on which a mean may be a sum of terms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ssitr.arrays import Floats

_FURTHEST = 12.0
_SKEWED = 0.5  # A log link is not worth trying on less.


@dataclass(frozen=True)
class Link:
    """The identity link, for the outcome ``origin + unit * response``."""

    origin: float = 0.0
    unit: float = 1.0

    name = "identity"
    largest_coefficient = 1.0

    @staticmethod
    def standardising(y: Floats) -> "Link":
        """Return the identity link whose response has mean 0 and SD 1."""
        size = float(np.ptp(y)) or 1.0
        return Link(float(y.mean()), size * float((y / size).std()) or 1.0)

    def start(self, mean: float) -> float:
        """Return the linear predictor that gives this mean response."""
        return mean

    def response(self, predictor: Floats) -> Floats:
        """Return the mean response."""
        return predictor

    def slope(self, response: Floats) -> Floats:
        """Return the derivative of the mean response in the linear predictor."""
        return np.ones_like(response)

    def variance(self, response: Floats) -> Floats:
        """Return the variance function."""
        return self.slope(response)

    def dispersion(self, squares: Floats, variances: Floats, weights: Floats) -> float:
        """Return Pearson's estimate from squared residuals and the variance function."""
        return max(float(weights @ (squares / variances) / weights.sum()), 1e-10)

    def mean(self, predictor: Floats) -> Floats:
        """Return the mean outcome."""
        return self.origin + self.unit * self.response(predictor)


class Logit(Link):
    """For a response whose mean lies between 0 and 1."""

    name = "logit"
    largest_coefficient = 2.0

    def start(self, mean: float) -> float:
        """Return the log odds."""
        return float(np.clip(logit(np.clip(mean, 0, 1)), -_FURTHEST, _FURTHEST))

    def response(self, predictor: Floats) -> Floats:
        """Return the probability."""
        return np.asarray(expit(predictor.clip(-_FURTHEST, _FURTHEST)))

    def slope(self, response: Floats) -> Floats:
        """Return the binomial variance."""
        return response * (1 - response)

    def dispersion(self, squares: Floats, variances: Floats, weights: Floats) -> float:
        """Return a ratio of totals, which rare events leave stable, and at least 1."""
        return max(float(weights @ squares / (weights @ variances)), 1.0)


class Log(Link):
    """For a response of mean 1 that is never negative, such as a count or a cost."""

    name = "log"
    largest_coefficient = 2.0

    def start(self, mean: float) -> float:
        """Return the logarithm."""
        return float(np.log(mean))

    def response(self, predictor: Floats) -> Floats:
        """Return the exponential."""
        return np.asarray(np.exp(predictor.clip(-_FURTHEST, _FURTHEST)))

    def slope(self, response: Floats) -> Floats:
        """Return the mean itself."""
        return response

    def variance(self, response: Floats) -> Floats:
        """Return Tweedie's variance function, midway between the Poisson's and the gamma's."""
        return np.asarray(response * np.sqrt(response))


def candidate_links(y: Floats, bounds: tuple[float, float] | None = None) -> list[Link]:
    """Return the logit for a mean within `bounds`; or else the identity and, if skewed, the log.

    The log is of the distance from the shorter tail's end, so that no link depends on the
    outcome's origin or sign.
    """
    low, high = float(y.min()), float(y.max())
    if bounds is None and low < high and ((y == low) | (y == high)).all():
        bounds = low, high
    if bounds is not None:
        return [Logit(bounds[0], bounds[1] - bounds[0])]
    identity = Link.standardising(y)
    skewness = float((((y - identity.origin) / identity.unit) ** 3).mean())
    end = low if skewness > 0 else high
    skewed = low < high and abs(skewness) > _SKEWED
    return [identity, Log(end, identity.origin - end)] if skewed else [identity]
