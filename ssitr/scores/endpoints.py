"""Endpoints: each turns a kind of outcome into numbers whose means are the estimand."""

from collections.abc import Callable
from typing import TypeAlias

from ssitr.design.sample import Sample

Endpoint: TypeAlias = Callable[[Sample], Sample]
"""Gives the same rows with a numeric outcome, which may cover more of them."""


def fit_endpoint(sample: Sample) -> Endpoint:
    """Fit whatever models the sample's kind of outcome needs."""
    return _numeric


def _numeric(sample: Sample) -> Sample:
    return sample
