"""Follow-up in each arm, and curves of survival or incidence under a rule and under each arm."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.entry import fit_follow_up
from ssitr.models.survival import competed, cut_at_horizon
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
    incidence : str or None
        What the `curves` are the cumulative incidence of, where they are not survival.
    competing, delayed : ndarray of shape (choices,), or None
        The rows with a competing event by the horizon, and those that entered after time 0.
    censored_codes : str or None
        The values of the status that count as censoring.
    """

    rows: Ints
    events: Ints
    censored: Ints
    median_follow_up: Floats
    times: Floats
    curves: Floats
    incidence: str | None = None
    competing: Ints | None = None
    delayed: Ints | None = None
    censored_codes: str | None = None


def report_survival(scorer: Scorer, policy: Floats) -> SurvivalReport:
    """Weight the rows that followed the rule's `policy`, and each arm, by their inverse chances."""
    sample = scorer.cross_fit.given.labeled_only()
    censoring = sample.censoring
    assert censoring is not None
    found = scorer.cross_fit.held_out.without_surrogates().grouped(scorer.groups)
    weights = found.inverse.T * found.label_weights * found.compared
    followed = (weights * policy[: sample.n_labeled].T).sum(axis=0)
    _, died, lost = cut_at_horizon(sample)
    members, entry = found.received.T, censoring.entry
    times = np.linspace(0, censoring.horizon, N_PERIODS + 1)
    labeled = inverse_weights(np.asarray(found.sample.chance), sample.weights)
    sample = replace(sample, weights=labeled * sample.n_labeled)
    incidence = _incidence(sample, np.vstack([followed, weights]), times)
    exits = (censoring.hazards(sample.outcome, ~censoring.ended, rows) for rows in members)
    return SurvivalReport(
        rows=members.sum(axis=1),
        events=(members & died).sum(axis=1),
        censored=(members & lost).sum(axis=1),
        median_follow_up=np.array([_median(*each) for each in exits]),
        times=times,
        curves=incidence if censoring.lower_is_better else 1 - incidence,
        incidence=censoring.names[0] if censoring.lower_is_better else None,
        competing=None if censoring.competing is None else (members & competed(sample)).sum(axis=1),
        delayed=None if entry is None else (members & (entry > 0)).sum(axis=1),
        censored_codes=censoring.censored_codes,
    )


def _incidence(sample: Sample, weights: Floats, times: Floats) -> Floats:
    """Return Aalen-Johansen curves, with weights for follow-up that are renewed in each period.

    Each is the sum over events of S(t-) dA(t), for the Kaplan-Meier curve S of all causes and the
    Nelson-Aalen hazard A of the event. With one cause that is 1 - S.
    """
    assert sample.censoring is not None
    (time, died, _), followed = cut_at_horizon(sample), fit_follow_up(sample).curve(sample)
    ended, entry = died | competed(sample), sample.censoring.entry
    order, rises = np.lexsort((~ended, time)), []
    free: Floats = np.ones((len(weights), 1))
    ends, in_order = time[order].searchsorted(times, "right"), weights[:, order]
    for start, end, now in zip([0, *ends[:-1]], ends, times, strict=True):
        left, rows = order[start:], order[start:end]
        own = in_order[:, start:] / followed(np.array([now]))[left]
        at_risk, leaving = _tail_sums(own)[:, : len(rows)], own[:, : len(rows)]
        if entry is not None:
            by_entry = np.argsort(entry[left])
            waiting = np.pad(_tail_sums(own[:, by_entry]), ((0, 0), (0, 1)))
            at_risk = at_risk - waiting[:, entry[left[by_entry]].searchsorted(time[rows])]
        hazard = leaving * ended[rows] / (np.maximum(at_risk, leaving) + 1e-300)
        free = np.hstack([free[:, -1:], 1 - hazard]).cumprod(axis=1)
        rises.append((free[:, :-1] * hazard) @ died[rows])
    return np.asarray(np.cumsum(rises, axis=0).T)


def _tail_sums(values: Floats) -> Floats:
    return values[:, ::-1].cumsum(axis=1)[:, ::-1]


def _median(times: Floats, hazards: Floats) -> float:
    reached = np.cumprod(1 - hazards) <= 1 / 2
    return float(times[reached.argmax()]) if reached.any() else np.nan
