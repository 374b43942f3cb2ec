"""The doubly robust value of a rule, paired with its alternatives."""

from dataclasses import dataclass, field, replace

import numpy as np

from ssitr.arrays import PER_PATIENT, Bools, Floats
from ssitr.evaluation.estimate import Estimate, mixture
from ssitr.evaluation.held_out import HeldOut
from ssitr.evaluation.intervals import mean_interval
from ssitr.evaluation.pairing import Influence
from ssitr.evaluation.reports.labels import removable_share
from ssitr.scores.scores import Scores
from ssitr.scores.targeting import targeted

REFIT_SHARE = 0.4
"""The refit variance of a row whose arm is unstable, as a share of its squared spread."""

_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Values:
    """The rule, observed care, each arm for all, and last any `random` allocation.

    Attributes
    ----------
    value, se : ndarray
        In the outcome's units and direction, net of cost.
    gain, gain_se : ndarray
        The rule against each, positive where the rule is better.
    skew, gain_skew, freedom, gain_freedom : ndarray
        The skewness and degrees of freedom that each interval allows for.
    se_without_unlabeled : float
        What the first of `se` would have been from the same scores on labeled rows alone.
    limits : tuple of float
        The range of a value.
    random : bool
        Whether the rule has a budget, and the last entry gives the arms its shares at random.
    se_without_surrogates : float or None
        The first of `se` if the surrogates had served only to weight the labeled rows.
    removable : ndarray or None
        The share of each gain's variance that labeling every row would remove.
    influence : Influence or None
        It describes single patients, and is therefore never saved.
    """

    value: Floats
    se: Floats
    gain: Floats
    gain_se: Floats
    skew: Floats
    gain_skew: Floats
    freedom: Floats
    gain_freedom: Floats
    se_without_unlabeled: float
    limits: tuple[float, float] = (-np.inf, np.inf)
    random: bool = False
    se_without_surrogates: float | None = None
    removable: Floats | None = None
    influence: Influence | None = field(default=None, metadata=PER_PATIENT)

    def value_limits(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the intervals of the values."""
        lower, upper = mean_interval(self.value, self.se, self.skew, alpha, self.freedom)
        return lower.clip(self.limits[0], self.value), upper.clip(self.value, self.limits[1])

    def gain_limits(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the intervals of the gains."""
        return mean_interval(self.gain, self.gain_se, self.gain_skew, alpha, self.gain_freedom)


def value_of(column: Scores) -> Estimate:
    """Return the targeted estimate of one column's mean reward.

    Pseudo-outcomes can have a mean that no update reaches, so the estimate is held in range.
    """
    estimate = Estimate.of(targeted(column))
    return replace(estimate, mean=float(np.clip(estimate.mean, *_range(column))))


def refit_variance(held_out: HeldOut) -> float:
    """Return the variance that learning the rule adds to its value, in squares of `Scores.unit`.

    Each fold's noise also moves the rules that score the other folds, and the final rule is none
    of them. Both matter only on the rows where those rules disagree, which are taken to be
    one more than were seen.
    """
    scores = held_out.scores
    if held_out.refit_spread is None:
        return 0.0
    spread, weights = held_out.refit_spread / scores.unit, scores.label_weights**2
    one_row = weights @ (np.ptp(scores.corrections, axis=1) / scores.unit) ** 2 / len(weights)
    return REFIT_SHARE * float(weights @ spread**2 + one_row)


def estimate_values(held_out: HeldOut) -> Values:
    """Value a rule and its alternatives."""
    scores, refit, rule = held_out.scores, refit_variance(held_out), value_of(held_out.rule)
    own = rule.moments(scores, refit)
    values, gains = [own], [own._replace(mean=0.0, se=0.0, skew=0.0)]
    removable = [0.0]
    others = [value_of(scores.following(arm)) for arm in range(scores.n_arms)]
    if held_out.at_random is not None:
        others.append(mixture(others, held_out.at_random))
    for other in (value_of(scores.as_observed()), *others):
        values.append(other.moments(scores))
        difference = rule - other
        gains.append(difference.moments(scores, refit))
        removable.append(removable_share(difference, scores))
    value, se, skew, freedom = np.transpose(values)
    gain, gain_se, gain_skew, gain_freedom = np.transpose(gains)
    same = within_rounding(gain, gain_se, scores)
    low, high = _rounded_limits(scores)
    return Values(
        value=scores.sign * value,
        se=se,
        gain=np.where(same, 0, gain),
        gain_se=np.where(same, 0, gain_se),
        skew=scores.sign * skew,
        gain_skew=gain_skew,
        freedom=freedom,
        gain_freedom=gain_freedom,
        se_without_unlabeled=_se_without_unlabeled(held_out, refit),
        limits=(low, high) if scores.sign > 0 else (-high, -low),
        random=held_out.at_random is not None,
        se_without_surrogates=_se_without_surrogates(held_out, refit),
        removable=np.array(removable),
        influence=influence_of(rule, held_out),
    )


def within_rounding(gain: Floats | float, se: Floats | float, scores: Scores) -> Bools:
    """Tell which gains compare two rules whose values differ by rounding error alone."""
    return np.asarray(np.hypot(gain, se) < _NOISE * scores.unit)


def influence_of(rule: Estimate, held_out: HeldOut) -> Influence:
    """Return what pairs the value of a held-out `rule` with another's."""
    scores = held_out.scores
    refit = float(scores.unit * np.sqrt(refit_variance(held_out)))
    unsupported = rule.weights[1] * scores.unit * (scores.reward / scores.unit).std()
    rows = scores.recorded, scores.weights, scores.cluster
    return Influence(rule.totals * scores.unit, refit, unsupported, *rows)


def paired_gain(values: Values, against: Values, sign: float, alpha: float) -> list[float]:
    """Return one rule's gain over another on the same rows, its standard error and its limits."""
    assert values.influence is not None
    assert against.influence is not None
    gain = sign * (values.value[:1] - against.value[:1])
    se, skew = np.reshape(values.influence.paired(against.influence), (2, 1))
    return np.ravel([gain, se, *mean_interval(gain, se, skew, alpha, values.freedom[0])]).tolist()


def _range(scores: Scores) -> tuple[float, float]:
    return scores.limits[0] - scores.prices.max(), scores.limits[1] - scores.prices.min()


def _rounded_limits(scores: Scores) -> tuple[float, float]:
    """Return the range of a reward, rounded outward at an end that is one patient's outcome."""
    ends = np.array(scores.limits)
    outcomes = scores.reward + scores.prices[: scores.n_labeled][scores.received]
    step, outward = 10 ** np.floor(np.log10(np.ptp(ends) or scores.unit)), np.array([-1, 1])
    alone = (np.abs(outcomes[:, None] - ends) <= _NOISE * scores.unit).sum(axis=0) == 1
    low, high = np.where(alone, outward * np.ceil(outward * ends / step) * step, ends)
    return float(low - scores.prices.max()), float(high - scores.prices.min())


def _se_without_unlabeled(held_out: HeldOut, refit: float) -> float:
    """The propensities are those of all rows, so each arm keeps its share of the weight."""
    scores = held_out.scores.without_surrogates()
    alone = held_out.take(np.arange(scores.n_labeled))
    arm, weights = alone.scores.arm, alone.scores.weights
    chance = np.bincount(arm, weights)[arm] / np.bincount(arm, scores.label_weights)[arm]
    rule = replace(alone.rule.without_surrogates(), chance=chance)
    return _error(rule, alone.scores.without_surrogates(), held_out, refit)


def _se_without_surrogates(held_out: HeldOut, refit: float) -> float | None:
    if held_out.scores.measured is None:
        return None
    rule, scores = held_out.rule.without_surrogates(), held_out.scores.without_surrogates()
    return _error(rule, scores, held_out, refit)


def _error(rule: Scores, scores: Scores, held_out: HeldOut, refit: float) -> float:
    """Return a standard error on other scores, with the `refit` variance of `held_out`."""
    return value_of(rule).moments(scores, refit * (held_out.scores.unit / scores.unit) ** 2).se
