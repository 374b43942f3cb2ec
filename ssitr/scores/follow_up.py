"""Follow-up in each arm, and survival curves under a rule and under each arm."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.survival import FollowUp, cut_at_horizon
from ssitr.numerics.weights import inverse_weights
from ssitr.scores.scorer import Scorer

N_PERIODS = 100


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


def report_survival(scorer: Scorer, policy: Floats) -> SurvivalReport:
    """Weight the rows that followed the rule's `policy`, and each arm, by their inverse chances."""
    sample = scorer.cross_fit.given.labeled_only()
    assert sample.censoring is not None
    found = scorer.cross_fit.held_out.without_surrogates().grouped(scorer.groups)
    weights = found.inverse.T * found.label_weights * found.compared
    followed = (weights * policy[: sample.n_labeled].T).sum(axis=0)
    _, died, lost = cut_at_horizon(sample)
    event, members = sample.censoring.event, found.received.T
    times = np.linspace(0, sample.censoring.horizon, N_PERIODS + 1)
    labeled = inverse_weights(np.asarray(found.sample.chance), sample.weights)
    sample = replace(sample, weights=labeled * sample.n_labeled)
    return SurvivalReport(
        rows=members.sum(axis=1),
        events=(members & died).sum(axis=1),
        censored=(members & lost).sum(axis=1),
        median_follow_up=np.array(
            [_median_follow_up(sample.outcome[m], event[m]) for m in members]
        ),
        times=times,
        curves=_curves(sample, np.vstack([followed, weights]), times),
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
