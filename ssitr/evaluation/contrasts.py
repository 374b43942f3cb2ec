"""Effects as means and regressions of the held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from ssitr.arrays import Floats
from ssitr.evaluation.estimate import Estimate, Moments
from ssitr.evaluation.intervals import mean_interval
from ssitr.scores.scores import Scores


@dataclass(frozen=True, eq=False)
class Estimates:
    """Several estimates, with the skewness and degrees of freedom that their intervals need."""

    estimate: Floats
    se: Floats
    skew: Floats
    freedom: Floats

    @classmethod
    def of(cls, moments: Sequence[Moments], sign: float = 1.0) -> "Estimates":
        """Gather estimates of rewards; their `sign` gives the outcome's direction."""
        mean, se, skew, freedom = np.transpose(moments)
        return cls(sign * mean, se, sign * skew, freedom)

    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the intervals."""
        return mean_interval(self.estimate, self.se, self.skew, alpha, self.freedom)

    @property
    def p_values(self) -> Floats:
        """The least alpha at which each interval leaves out zero."""
        ratio, size = np.abs(self.estimate) / (self.se + 1e-300), np.abs(self.skew) + 1e-6
        hall = (1 - (1 - size * ratio.clip(max=1e6) / 3) ** 3) / size - size / 6
        longer = self.skew * self.estimate < 0
        return np.asarray(2 * stdtr(self.freedom, -np.where(longer, hall.clip(0, ratio), ratio)))


def others(n_arms: int, reference: int) -> list[int]:
    """Return the arms that have an effect."""
    return [arm for arm in range(n_arms) if arm != reference]


def mean_effects(scores: Scores, reference: int) -> list[Estimate]:
    """Return each other arm's mean reward less that of the reference."""
    means = [Estimate.of(scores.following(arm)) for arm in range(scores.n_arms)]
    return [means[arm] - means[reference] for arm in others(scores.n_arms, reference)]
