"""The doubly robust transformation of a censored time (Rubin and van der Laan, 2007).

Its mean is the restricted mean survival time, or the chance of passing the horizon, if either the
survival model or the censoring model is right. At a tied time, events precede censorings.
"""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.outcome import Outcome
from ssitr.models.survival import FollowUp, Survival, cut_at_horizon
from ssitr.scores.endpoints.numeric import Endpoint


@dataclass(frozen=True, eq=False)
class Censored(Endpoint):
    """The two models. Where nobody is censored before the horizon, the outcome is ordinary."""

    survival: Survival
    follow_up: FollowUp

    @classmethod
    def fit(cls, sample: Sample, propensity: Floats | None) -> "Censored":
        """Fit both on the labeled rows."""
        sample = sample.labeled_only()
        return cls(Survival.fit(sample, propensity), FollowUp.fit(sample))

    def __call__(self, sample: Sample, *, fitted: bool = False) -> Sample:
        """Weight each row by its inverse chance of follow-up, and add what censored rows imply."""
        survival, (time, died, lost) = self.survival, cut_at_horizon(sample)
        followed, outcome = self.follow_up.curve(sample), survival.outcome(time, died)
        inverse = later = 1 / followed(time)
        expected = np.zeros(len(time))
        for start, end, mean in survival.remaining(sample):
            outcome = np.where(lost & (start <= time) & (time < end), mean, outcome)
            earlier = np.minimum(1 / followed(np.array([start])), inverse)
            expected, later = expected + mean * (later - earlier), earlier
        bounds = survival.bounds if self.follow_up.censors else None
        numbers = outcome * inverse - expected
        return replace(sample, outcome=numbers, censoring=None, bounds=bounds)

    def outcome_model(self, sample: Sample, propensity: Floats) -> Outcome | None:
        """Return the survival model, which is free of the noise of the weights."""
        return self.survival if self.follow_up.censors else None
