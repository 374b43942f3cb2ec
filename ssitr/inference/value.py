"""The doubly robust value of a rule, paired with its alternatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.nuisance.scores import Scores


@dataclass(frozen=True, eq=False)
class Policy:
    """One way to assign treatment, as its score on labeled rows and its imputation on all."""

    labeled: Floats
    imputed: Floats

    @classmethod
    def following(cls, scores: Scores, choice: Ints) -> "Policy":
        """Return the policy that gives each row the arm in `choice`."""
        rows, n = np.arange(len(choice)), len(scores.labeled)
        return cls(scores.labeled[rows[:n], choice[:n]], scores.imputed[rows, choice])

    def __sub__(self, other: "Policy") -> "Policy":
        return Policy(self.labeled - other.labeled, self.imputed - other.imputed)


@dataclass(frozen=True, eq=False)
class Values:
    """The rule, observed care, then each arm for all.

    Attributes
    ----------
    value, se : ndarray
        In the outcome's units and direction, net of cost.
    gain, gain_se : ndarray
        The rule against each, positive where the rule is better.
    freedom : float
        Degrees of freedom for intervals.
    se_without_unlabeled : float
        What the first of `se` would have been from the same scores on labeled rows alone.
    """

    value: Floats
    se: Floats
    gain: Floats
    gain_se: Floats
    freedom: float
    se_without_unlabeled: float


def estimate_values(sample: Sample, scores: Scores, rule: Policy, shake: float = 0.0) -> Values:
    """Value a `rule`, whose choices and scores come from other rows, and its alternatives.

    `shake` is the variance that refitting the rule on each fold adds; see `refitting_variance`.
    """
    arms = [Policy(scores.labeled[:, a], scores.imputed[:, a]) for a in range(sample.n_arms)]
    policies = [rule, _observed(sample, scores), *arms]
    value, variance = np.array([policy_mean(sample, scores, p) for p in policies]).T
    gain, gain_variance = np.array([policy_mean(sample, scores, rule - p) for p in policies]).T
    variance[0] += shake
    gain_variance[1:] += shake
    imputed = rule.imputed[: sample.n_labeled]
    own = sample.weights[: sample.n_labeled]
    alone = replace(scores, label_weights=own / own.sum())
    without = policy_mean(sample.labeled_only(), alone, Policy(rule.labeled, imputed))[1] + shake
    return Values(
        value=sample.sign * value,
        se=np.sqrt(variance),
        gain=gain,
        gain_se=np.sqrt(gain_variance),
        freedom=sample.n_units - 1.0,
        se_without_unlabeled=float(np.sqrt(without)),
    )


def policy_mean(sample: Sample, scores: Scores, policy: Policy) -> tuple[float, float]:
    """Return a policy's mean reward over all rows, and the variance of that estimate.

    The estimate is the mean of the imputations over all rows, plus the mean over labeled rows of
    the scores less the imputations, weighted by the inverse chance of being labeled.
    """
    share = sample.weights / sample.weights.sum()
    missed = policy.labeled - policy.imputed[: sample.n_labeled]
    imputed, correction = float(share @ policy.imputed), float(scores.label_weights @ missed)
    influence = share * (policy.imputed - imputed)
    influence[: sample.n_labeled] += scores.label_weights * (missed - correction)
    totals = sample.cluster_totals(influence)
    return imputed + correction, float(totals @ totals) * sample.n_units / (sample.n_units - 1)


def refitting_variance(sample: Sample, scores: Scores, choices: Sequence[Ints]) -> float:
    """Return the variance that the folds' dependence adds to a cross-validated value.

    Each fold's noise also moves the rules that score the other folds. Where the rule is unstable,
    that doubles the variance of its unstable part, which the folds' disagreement reveals.

    Parameters
    ----------
    choices : sequence of ndarray
        For each fold's rule, the arm that it gives every labeled row.
    """
    n = sample.n_labeled
    rows, noise = np.arange(n), scores.labeled - scores.imputed[:n]
    taken = np.array([noise[rows, choice[:n]] for choice in choices])
    # Indicators of fold rules vary by at most a quarter, which caps their jackknife variance.
    spread = np.minimum((len(taken) - 1) * taken.var(axis=0), np.ptp(taken, axis=0) ** 2 / 4)
    return float(scores.label_weights**2 @ spread)


def _observed(sample: Sample, scores: Scores) -> Policy:
    if (sample.arm >= 0).all():
        return Policy(sample.reward, Policy.following(scores, sample.arm).imputed)
    return Policy(sample.reward, scores.imputed @ (scores.label_weights @ scores.propensity))
