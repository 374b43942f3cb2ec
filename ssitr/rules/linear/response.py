"""The scale on which the built-in model adds its terms: the reward's own, or log odds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.logistic import Logistic, probability

_LEAST_PRECISION = 1e-6


class Working(NamedTuple):
    """A model as least squares of ``offset + scale * reward``, with weights `precision`."""

    offset: Floats | float = 0.0
    scale: Floats | float = 1.0
    precision: Floats | float = 1.0

    def target(self, reward: Floats) -> Floats:
        """Return the working response."""
        return self.offset + self.scale * reward


class Additive:
    """The terms add up to the mean reward."""

    keeps_sign = True

    def means(self, predictors: Floats) -> Floats:
        """Turn each arm's sum of terms into its mean reward."""
        return predictors

    def linearised(self, sample: Sample, design: Floats, weights: Floats) -> Working:
        """Return the model as it is."""
        return Working()


@dataclass(frozen=True, eq=False)
class LogOdds:
    """The terms add up to the log odds of the better of two outcomes.

    Attributes
    ----------
    worst : ndarray of shape (2, 1)
        Each arm's reward from the worse outcome.
    span : float
        What the better outcome adds to it.
    """

    worst: Floats
    span: float

    @property
    def keeps_sign(self) -> bool:
        """Whether the arm with the better odds has the better reward, as it has at equal cost."""
        return not np.ptp(self.worst)

    def means(self, predictors: Floats) -> Floats:
        """Turn each arm's sum of terms into its mean reward."""
        return self.worst + self.span * probability(predictors)

    def linearised(self, sample: Sample, design: Floats, weights: Floats) -> Working:
        """Return the last Newton step of a logistic regression.

        Outcomes are drawn toward their mean by one made-up row for each column, so the fit is
        finite even where the columns separate them.
        """
        n, worst = sample.n_labeled, self.worst[sample.arm[: sample.n_labeled], 0]
        success, kept = (sample.reward - worst) / self.span, n / (n + len(design))
        drawn = (1 - kept) * np.average(success, weights=weights)
        odds = Logistic(lambda rows: design[:, rows], drawn + kept * success, weights)
        predictor = odds.fit() @ design
        chance = probability(predictor)
        precision = np.maximum(chance * (1 - chance), _LEAST_PRECISION)
        scale = kept / (self.span * precision)
        return Working(predictor + (drawn - chance) / precision - scale * worst, scale, precision)


Response = Additive | LogOdds


def response_of(features: Features) -> Response:
    """Return log odds for an outcome with two values, if each is as common as the model's terms."""
    sample = features.sample
    levels, counts = np.unique(sample.sign * sample.outcome, return_counts=True)
    if len(levels) != 2 or counts.min() < len(features.labeled) + sample.rule.shape[1]:
        return Additive()
    return LogOdds(levels[0] - sample.cost[:, None], float(levels[1] - levels[0]))
