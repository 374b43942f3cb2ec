"""Endpoints: each turns a kind of outcome into numbers whose means are the estimand."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.survival import cut_at_horizon
from ssitr.scores.endpoints.censored import Censored
from ssitr.scores.endpoints.numeric import Endpoint
from ssitr.scores.endpoints.surrogates import WithSurrogates

__all__ = ["Endpoint", "fit_endpoint", "recorded_outcomes"]


def fit_endpoint(sample: Sample, propensity: Floats | None = None) -> Endpoint:
    """Fit whatever models the sample's kind of outcome needs.

    The labeled rows' `propensity`, if given, balances the arms in the models of the outcome.
    """
    if sample.surrogates is not None:
        return WithSurrogates.fit(sample, propensity, fit_endpoint)
    return Endpoint() if sample.censoring is None else Censored.fit(sample, propensity)


def recorded_outcomes(sample: Sample) -> Floats:
    """Return a number for each labeled row that stands for its outcome, and needs no model."""
    if sample.censoring is None:
        return sample.outcome
    time, died, lost = cut_at_horizon(sample)
    return np.where(lost, -time, sample.censoring.outcome(time, died))
