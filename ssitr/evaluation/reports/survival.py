"""Follow-up in each arm, and survival curves under a rule and under each arm."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.held_out import HeldOut
from ssitr.models.survival import FollowUp, cut_at_horizon
from ssitr.scores.cross_fit import CrossFit

N_PERIODS = 100


class Analysis(Protocol):
    """The analysis of any kind of rule."""

    @property
    def cross_fit(self) -> CrossFit:
        """Its rows and models."""

    @property
    def held_out(self) -> HeldOut:
        """The refitted rules' scores."""


@dataclass(frozen=True, eq=False)
class SurvivalReport:
    """Aggregates of a censored outcome, for each choice that a rule has.

    Attributes
    ----------
    rows, events, censored : ndarray of shape (choices,)
        The labeled rows, those with the event by the horizon, and those censored before it.
    median_follow_up : ndarray of shape (choices,)
        By the reverse Kaplan-Meier curve; NaN where it stays above one half.
    times : ndarray of shape (times,)
        An even grid from 0 to the horizon, which gives away no patient's time.
    curves : ndarray of shape (1 + choices, times)
        The chance of passing each time under the rule, and then under each choice for all.
    """

    rows: Ints
    events: Ints
    censored: Ints
    median_follow_up: Floats
    times: Floats
    curves: Floats


def report_survival(analysis: Analysis) -> SurvivalReport:
    """Weight the rows that followed each policy by their chances of arm, label and follow-up."""
    sample, held_out = analysis.cross_fit.sample.labeled_only(), analysis.held_out
    assert sample.censoring is not None
    scores, rule = held_out.scores.without_surrogates(), held_out.rule.without_surrogates()
    _, died, lost = cut_at_horizon(sample)
    event, members = sample.censoring.event, scores.received.T
    times = np.linspace(0, sample.censoring.horizon, N_PERIODS + 1)
    sample = replace(sample, weights=scores.label_weights * sample.n_labeled)
    return SurvivalReport(
        rows=members.sum(axis=1),
        events=(members & died).sum(axis=1),
        censored=(members & lost).sum(axis=1),
        median_follow_up=np.array(
            [_median_follow_up(sample.outcome[m], event[m]) for m in members]
        ),
        times=times,
        curves=_curves(sample, np.hstack([rule.inverse, scores.inverse]).T * sample.weights, times),
    )


def _curves(sample: Sample, weights: Floats, times: Floats) -> Floats:
    """Return Kaplan-Meier curves, with censoring weights that are renewed in each period."""
    (time, died, _), followed = cut_at_horizon(sample), FollowUp.fit(sample).curve(sample)
    order = np.lexsort((~died, time))
    ends, factors = time[order].searchsorted(times, "right"), []
    for start, end, now in zip([0, *ends[:-1]], ends, times, strict=True):
        left, rows = order[start:], slice(end - start)
        own = weights[:, left] / followed(np.array([now]))[left]
        at_risk = own[:, ::-1].cumsum(axis=1)[:, ::-1]
        factors.append((1 - own[:, rows] * died[left[rows]] / (at_risk[:, rows] + 1e-300)).prod(1))
    return np.cumprod(factors, axis=0).T


def _median_follow_up(time: Floats, event: Bools) -> float:
    order = np.lexsort((~event, time))
    reached = np.cumprod(1 - ~event[order] / np.arange(len(time), 0, -1)) <= 1 / 2
    return float(time[order][reached.argmax()]) if reached.any() else np.nan
