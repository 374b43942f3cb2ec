"""Endpoints: each turns a kind of outcome into numbers whose means are the estimand."""

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.scores.endpoints.censored import Censored
from ssitr.scores.endpoints.numeric import Endpoint
from ssitr.scores.endpoints.surrogates import WithSurrogates

__all__ = ["Endpoint", "fit_endpoint"]


def fit_endpoint(sample: Sample, propensity: Floats | None = None) -> Endpoint:
    """Fit whatever models the sample's kind of outcome needs.

    The labeled rows' `propensity`, if given, balances the arms in the models of the outcome.
    """
    if sample.surrogates is not None:
        return WithSurrogates.fit(sample, propensity, fit_endpoint)
    return Endpoint() if sample.censoring is None else Censored.fit(sample, propensity)
