"""The doubly robust value of a rule, paired with its alternatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.intervals import mean_interval
from ssitr.evaluation.pairing import Influence
from ssitr.runtime.blocks import by_block, in_threads
from ssitr.scores.scores import Scores

_NOISE = 1e-15
_SKEW_ALLOWANCE = 1.75
_MOST_RAISED = 0.42  # Past this, Hall's limits lengthen abruptly.
_AMPLE_UNITS = 50


@dataclass(frozen=True, eq=False)
class Policy:
    """One way to assign treatment, as its score on labeled rows and its imputation on all."""

    labeled: Floats
    imputed: Floats

    @classmethod
    def following(cls, scores: Scores, choice: Ints) -> "Policy":
        """Return the policy that gives each row the arm in `choice`."""
        return cls(_chosen(scores.labeled, choice), _chosen(scores.imputed, choice))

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
    skew, gain_skew : ndarray
        The skewness that each estimate's interval allows for.
    freedom : float
        Degrees of freedom for intervals.
    se_without_unlabeled : float
        What the first of `se` would have been from the same scores on labeled rows alone.
    influence : Influence or None
        It describes single patients, and is therefore never saved.
    """

    value: Floats
    se: Floats
    gain: Floats
    gain_se: Floats
    skew: Floats
    gain_skew: Floats
    freedom: float
    se_without_unlabeled: float
    influence: Influence | None = None


def estimate_values(sample: Sample, scores: Scores, rule: Policy, shake: float = 0.0) -> Values:
    """Value a `rule`, whose choices and scores come from other rows, and its alternatives.

    `shake` is the variance that refitting the rule on each fold adds; see `refitting_variance`.
    """
    arms = [Policy(scores.labeled[:, a], scores.imputed[:, a]) for a in range(sample.n_arms)]
    policies = [rule, _observed(sample, scores), *arms]
    moments = partial(_moments, sample, scores)
    value, variance, skew = np.transpose(in_threads(moments, policies))
    gain, gain_variance, gain_skew = np.transpose(in_threads(lambda p: moments(rule - p), policies))
    same = np.hypot(gain, np.sqrt(gain_variance)) < _NOISE * np.abs(sample.reward).mean()
    gain[same] = gain_variance[same] = 0.0
    variance[0] += shake
    gain_variance[1:] += shake
    imputed = rule.imputed[: sample.n_labeled]
    own, arm = sample.weights[: sample.n_labeled], sample.arm[: sample.n_labeled]
    # The scores' propensities are those of all rows, so each arm keeps its share of the weight.
    shares = np.bincount(arm, scores.label_weights)[arm] / np.bincount(arm, own)[arm]
    alone = replace(scores, label_weights=own * shares)
    without = policy_mean(sample.labeled_only(), alone, Policy(rule.labeled, imputed))[1] + shake
    totals = _mean_and_influence(sample, scores, rule)[1]
    return Values(
        value=sample.sign * value,
        se=np.sqrt(variance),
        gain=gain,
        gain_se=np.sqrt(gain_variance),
        skew=sample.sign * skew,
        gain_skew=gain_skew,
        freedom=sample.freedom,
        se_without_unlabeled=float(np.sqrt(without)),
        influence=Influence(
            totals, shake, sample.outcome, sample.reward, sample.weights, sample.cluster
        ),
    )


def paired_gain(values: Values, against: Values, sign: float, alpha: float) -> list[float]:
    """Return one rule's gain over another on the same rows, its standard error and its limits."""
    assert values.influence is not None
    assert against.influence is not None
    gain = sign * (values.value[:1] - against.value[:1])
    se, skew = np.reshape(values.influence.paired(against.influence), (2, 1))
    return np.ravel([gain, se, *mean_interval(gain, se, skew, alpha, values.freedom)]).tolist()


def policy_mean(sample: Sample, scores: Scores, policy: Policy) -> tuple[float, float]:
    """Return a policy's mean reward over all rows, and the variance of that estimate.

    The estimate is the mean of the imputations over all rows, plus the mean over labeled rows of
    the scores less the imputations, weighted by the inverse chance of being labeled.
    """
    mean, totals = _mean_and_influence(sample, scores, policy)
    return mean, float(totals @ totals)


def _moments(sample: Sample, scores: Scores, policy: Policy) -> tuple[float, float, float]:
    """Return a policy's mean, and the variance and skewness of that estimate.

    A sample that lacks the rare large values understates the skewness too, so it is scaled up,
    unless the units are so few that it is mostly noise.
    """
    mean, totals = _mean_and_influence(sample, scores, policy)
    variance, cubes = float(totals @ totals), float(np.einsum("i,i,i", totals, totals, totals))
    skew = cubes / max(variance**1.5, 1e-300)
    raised = min(_SKEW_ALLOWANCE * abs(skew), _MOST_RAISED) * (sample.n_units >= _AMPLE_UNITS)
    return mean, variance, float(np.copysign(max(abs(skew), raised), skew))


def _mean_and_influence(sample: Sample, scores: Scores, policy: Policy) -> tuple[float, Floats]:
    missed, total = policy.labeled - policy.imputed[: sample.n_labeled], sample.weights.sum()
    imputed = float(np.einsum("i,i", sample.weights, policy.imputed) / total)
    correction = float(scores.label_weights @ missed)
    influence = policy.imputed - imputed
    influence *= sample.weights
    influence /= total
    influence[: sample.n_labeled] += scores.label_weights * (missed - correction)
    totals = sample.cluster_totals(influence)
    totals *= (sample.n_units / sample.freedom) ** 0.5
    return imputed + correction, totals


def _chosen(by_arm: Floats, choice: Ints) -> Floats:
    """Return each row's value for its chosen arm."""

    def of_block(rows: slice) -> Floats:
        return np.take_along_axis(by_arm[rows], choice[rows, None], axis=1)[:, 0]

    return by_block(of_block, len(by_arm))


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
    # A few folds disagree on only about half of the rows whose arm is a toss-up.
    return 2 * float(scores.label_weights**2 @ spread)


def _observed(sample: Sample, scores: Scores) -> Policy:
    if (sample.arm >= 0).all():
        return Policy(sample.reward, Policy.following(scores, sample.arm).imputed)
    return Policy(sample.reward, scores.imputed @ (scores.label_weights @ scores.propensity))
