"""The models of a censored outcome: survival up to the horizon, and remaining under follow-up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.builtin.hazard import FURTHEST, Hazard, RiskSets
from ssitr.models.features import Features, covariates
from ssitr.models.outcome import arm_codes, overlap_weights
from ssitr.runtime.lazy import cached_property

MOST_PERIODS = 48
"""Survival is integrated over this many periods, which is exact for as many distinct times."""

_LOG_RISKS = np.linspace(-FURTHEST, FURTHEST, 513)


def cut_at_horizon(sample: Sample) -> tuple[Floats, Bools, Bools]:
    """Return the times up to the horizon, who had the event by it, and who was lost before it."""
    assert sample.censoring is not None
    time, event, horizon = sample.outcome, sample.censoring.event, sample.censoring.horizon
    return np.minimum(time, horizon), event & (time <= horizon), ~event & (time < horizon)


@dataclass(frozen=True, eq=False)
class Survival:
    """An outcome model that integrates a hazard.

    Attributes
    ----------
    features : Features
    hazard : Hazard
    edges : ndarray of shape (1 + periods,)
        From 0 to the horizon.
    restricted : bool
        Whether the outcome is the time up to the horizon, and not whether it is passed.
    leverage : ndarray of shape (labeled,)
        The mean in each row's arm, since a row's own leverage depends on its outcome.
    """

    features: Features
    hazard: Hazard
    edges: Floats
    restricted: bool
    leverage: Floats
    shrunk: ClassVar[bool] = True

    @classmethod
    def fit(cls, sample: Sample, propensity: Floats | None) -> "Survival":
        """Fit on labeled rows.

        The arms share a baseline, unless BIC prefers hazard ratios that change over time, as
        where curves cross.
        """
        assert sample.censoring is not None
        (time, died, _), arm, weights = cut_at_horizon(sample), sample.arm, sample.weights
        received, features = arm == np.arange(sample.n_arms)[:, None], Features.of(sample)
        if propensity is not None:
            weights = overlap_weights(received, propensity, weights)
        z, codes = _features(features, sample), arm_codes(received, weights)
        common, by_arm = (RiskSets.of(time, died, ~died, each, weights) for each in (0 * arm, arm))
        fit = partial(Hazard.fit, z, arm, codes, indicators=sample.indicators)
        hazard, penalty = fit(common), np.log(1 + died.sum())
        if died.any() and by_arm.drift(hazard.risk(z, arm)) > penalty * (sample.n_arms - 1):
            hazard = fit(by_arm)
        own = hazard.regression.leverage if hazard.regression else np.zeros(len(arm))
        leverage = np.bincount(arm, own)[arm] / np.bincount(arm)[arm]
        edges = _edges(time, sample.censoring.horizon)
        return cls(features, hazard, edges, sample.censoring.estimand == "rmst", leverage)

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the outcome."""
        return 0.0, float(self.edges[-1]) if self.restricted else 1.0

    def outcome(self, time: Floats, died: Bools) -> Floats:
        """Return the outcome of rows that were not lost, from `cut_at_horizon`."""
        return time if self.restricted else (~died).astype(float)

    def __call__(self, x: Floats) -> Floats:
        """Return the mean outcomes of `covariates`, with shape (rows, arms)."""
        pairs = zip(self.hazard.log_risks(self.features.standardise(x)).T, self._means, strict=True)
        return np.column_stack([np.interp(risk, _LOG_RISKS, means) for risk, means in pairs])

    def remaining(self, sample: Sample) -> Iterator[tuple[float, float, Floats]]:
        """Yield each period from the last, with labeled rows' mean outcomes if alive in it."""
        arm = sample.arm[: sample.n_labeled]
        risk = self.hazard.risk(_features(self.features, sample), arm)
        return self._backwards(risk, arm)

    def _backwards(self, risk: Floats, arm: Ints) -> Iterator[tuple[float, float, Floats]]:
        later, mean = self.hazard.cumulative[:, -1], np.full(len(arm), self.bounds[1])
        for period in reversed(range(len(self.edges) - 1)):
            (start, end), level = self.edges[period : period + 2], self._levels[:, period]
            if_dead = end * self.restricted
            mean, later = if_dead + (mean - if_dead) * np.exp(risk * (level - later)[arm]), level
            yield start, end, mean

    @cached_property
    def _levels(self) -> Floats:
        return self.hazard.averages(self.edges)

    @cached_property
    def _means(self) -> Floats:
        """Each arm's mean outcome at each of a table of risks."""
        risks = np.exp(_LOG_RISKS)[:, None]
        if self.restricted:
            return np.array([np.exp(-risks * own) @ np.diff(self.edges) for own in self._levels])
        return np.asarray(np.exp(-risks * self.hazard.cumulative[:, -1]).T)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The chance of not yet being censored, with a baseline for each arm.

    It is held above one over the root of the number of rows, which bounds the variance and leaves
    no bias in the limit.
    """

    features: Features
    hazard: Hazard
    floor: float

    @classmethod
    def fit(cls, sample: Sample) -> "FollowUp":
        """Fit on labeled rows."""
        (time, _, lost), arm, weights = cut_at_horizon(sample), sample.arm, sample.weights
        codes = arm_codes(arm == np.arange(sample.n_arms)[:, None], weights)
        features = Features.of(sample)
        sets = RiskSets.of(time, lost, np.zeros_like(lost), arm, weights)
        hazard = Hazard.fit(_features(features, sample), arm, codes, sets)
        return cls(features, hazard, len(arm) ** -0.5)

    @property
    def censors(self) -> bool:
        """Whether any fitted row was lost before the horizon."""
        return bool(len(self.hazard.times))

    def curve(self, sample: Sample) -> Callable[[Floats], Floats]:
        """Return the labeled rows' chances just before one time, or a time for each."""
        hazard, arm = self.hazard, sample.arm[: sample.n_labeled]
        risk = hazard.risk(_features(self.features, sample), arm)

        def followed(time: Floats) -> Floats:
            chance = np.exp(-risk * hazard.cumulative[arm, hazard.before(time)])
            return np.asarray(np.maximum(chance, self.floor))

        return followed


def _features(features: Features, sample: Sample) -> Floats:
    return features.standardise(covariates(sample, slice(sample.n_labeled)))


def _edges(time: Floats, horizon: float) -> Floats:
    """Return the distinct times; if there are too many, their quantiles and an even grid."""
    edges = np.union1d(time, [0, horizon])
    if len(edges) <= MOST_PERIODS + 1:
        return edges
    shares = np.linspace(0, 1, MOST_PERIODS // 2 + 1)
    return np.union1d(np.quantile(edges, shares, method="nearest"), horizon * shares)
