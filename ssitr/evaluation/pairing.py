"""What it takes to compare two rules that were valued on the same rows."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints

_ROUNDING = 1e-9
_TELLING_VALUES = 20


@dataclass(frozen=True, eq=False)
class Influence:
    """Each independent unit's part in the error of a rule's value, by which two rules are paired.

    Attributes
    ----------
    totals : ndarray of shape (units,)
        Their squares sum to the variance, apart from `shake`.
    shake : float
        The variance that refitting the rule on each fold adds.
    outcome, reward, weights, cluster
        Those of the sample, which tell whether another rule was valued on the same rows.
    """

    totals: Floats
    shake: float
    outcome: Floats
    reward: Floats
    weights: Floats
    cluster: Ints | None

    def has_rewards(self, reward: Floats) -> bool:
        """Say whether these are the labeled rows' rewards, in order."""
        return _agree(reward, self.reward)

    def has_outcomes(self, outcome: Floats) -> bool:
        """Say whether these are the labeled rows' outcomes, in any order if they are varied."""
        telling = len(np.unique(outcome)) >= _TELLING_VALUES
        return _agree(*(np.sort(y) if telling else y for y in (outcome, self.outcome)))

    def has_sampling(self, other: "Influence") -> bool:
        """Say whether the other's rows have the same weights and clusters."""
        if self.weights.shape != other.weights.shape:
            return False
        same_clusters = np.array_equal(np.asarray(self.cluster), np.asarray(other.cluster))
        return same_clusters and np.allclose(self.weights, other.weights, rtol=_ROUNDING, atol=0)

    def paired(self, other: "Influence") -> tuple[float, float]:
        """Return the standard error and skewness of the gain over a rule on the same rows.

        The folds' dependence at most doubles a variance, so two like rules do not pay for the
        shake that they share.
        """
        gaps = self.totals - other.totals
        variance = float(gaps @ gaps)
        se = float(np.sqrt(variance + min(variance, self.shake + other.shake)))
        return se, float(gaps**2 @ gaps / max(se**3, 1e-300))


def _agree(first: Floats, second: Floats) -> bool:
    if first.shape != second.shape:
        return False
    return bool(np.abs(first - second).max() <= _ROUNDING * np.abs(first).max())
