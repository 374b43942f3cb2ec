"""Proportional hazards on the built-in regression, for continuous and for tied times.

The likelihood is that of Prentice and Gloeckler (1978), with a jump at each event time. It is
close to Cox's where no times are tied, and with no covariates it gives the Kaplan-Meier curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from ssitr.arrays import Bools, Floats, Ints
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.regression import Regression, regress

FURTHEST = 8.0
"""The greatest size of a log relative risk."""

_NEWTON_STEPS = 2
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Who was at risk at each event time.

    Attributes
    ----------
    times : ndarray of shape (times,)
        The distinct times of the events.
    shape : tuple of int
        That of a table with a row for each stratum, and a column for each number of times passed.
    cell : ndarray of shape (rows,)
        Each row's place in that table.
    event, weights : ndarray of shape (rows,)
    tied, tie : ndarray
        The cells that hold events, and each event's position among them.
    """

    times: Floats
    shape: tuple[int, int]
    cell: Ints
    event: Bools
    weights: Floats
    tied: Ints
    tie: Ints

    @classmethod
    def of(
        cls, time: Floats, event: Bools, outlasts: Bools, stratum: Ints, weights: Floats
    ) -> "RiskSets":
        """Sort the rows; one that `outlasts` its time was at risk of the events at that time."""
        times = np.unique(time[event])
        passed = np.where(outlasts, times.searchsorted(time, "right"), times.searchsorted(time))
        shape = int(stratum.max()) + 1, len(times) + 1
        cell = np.ravel_multi_index((stratum, passed), shape)
        return cls(times, shape, cell, event, weights, *np.unique(cell[event], return_inverse=True))

    def baseline(self, risk: Floats) -> tuple[Floats, Floats]:
        """Return the table of cumulative hazards, and the jump at each row's event."""
        staying = self._staying(self.weights * risk)
        weights, risk = self.weights[self.event], risk[self.event]
        count, total = np.bincount(self.tie, weights), np.bincount(self.tie, weights * risk)
        survivors = staying.flat[self.tied + 1] + _TINY * total
        jumps = np.log1p(total / survivors) * count / total  # Exact for events of equal risk.
        for _ in range(_NEWTON_STEPS):
            hazard = jumps[self.tie] * risk
            ratio = 1 / exprel(hazard)
            score = np.bincount(self.tie, weights * ratio) - jumps * survivors
            curvature = np.bincount(self.tie, weights * ratio * (ratio + hazard - 1))
            jumps *= np.exp((score / (curvature + jumps * survivors)).clip(-1, 1))
        table = np.zeros(self.shape)
        table.flat[self.tied + 1] = jumps
        return table.cumsum(axis=1), jumps[self.tie]

    def exposure(self, cumulative: Floats) -> Floats:
        """Return the baseline hazard that each row accumulated while it was at risk."""
        return np.asarray(cumulative.flat[self.cell])

    def _staying(self, values: Floats) -> Floats:
        """Return the totals over the rows that passed at least each number of times."""
        totals = np.asarray(np.bincount(self.cell, values, np.prod(self.shape)), float)
        return totals.reshape(self.shape)[:, ::-1].cumsum(axis=1)[:, ::-1]


@dataclass(frozen=True)
class _Profile(Link):
    """Makes the martingale residuals those of a Poisson regression, with the baseline profiled."""

    risk_sets: RiskSets | None = None

    name = "hazard"
    largest_coefficient = 2.0

    def start(self, mean: float) -> float:
        return 0.0

    def response(self, predictor: Floats) -> Floats:
        assert self.risk_sets is not None
        sets, risk = self.risk_sets, np.exp(predictor.clip(-FURTHEST, FURTHEST))
        cumulative, jumps = sets.baseline(risk)
        expected: Floats = risk * sets.exposure(cumulative) + _TINY
        expected[sets.event] += 1 - 1 / exprel(jumps * risk[sets.event])
        return expected

    def slope(self, response: Floats) -> Floats:
        return response

    def dispersion(self, squares: Floats, variances: Floats, weights: Floats) -> float:
        return 1.0


@dataclass(frozen=True, eq=False)
class Hazard:
    """The chance of passing a time is ``exp(-risk * baseline)``.

    Attributes
    ----------
    regression : Regression or None
        Of the log relative risk; there is none without events.
    codes : ndarray of shape (contrasts, arms)
    times : ndarray of shape (times,)
    cumulative : ndarray of shape (arms, 1 + times)
        Each arm's baseline, before any time and then after each.
    """

    regression: Regression | None
    codes: Floats
    times: Floats
    cumulative: Floats

    @classmethod
    def fit(
        cls, z: Floats, arm: Ints, codes: Floats, sets: RiskSets, indicators: Sequence[int] = ()
    ) -> "Hazard":
        """Fit on standardised covariates, with one stratum or else one for each arm."""
        regression, risk = None, np.ones(len(arm))
        if sets.event.any():
            link, contrasts = _Profile(risk_sets=sets), codes[:, arm]
            events = sets.event.astype(float)
            regression = regress(z, events, sets.weights, [link], contrasts, indicators=indicators)
            risk = np.exp(_log_risks(regression, codes, z)[np.arange(len(arm)), arm])
        cumulative = np.resize(sets.baseline(risk)[0], (codes.shape[1], sets.shape[1]))
        return cls(regression, codes, sets.times, cumulative)

    def log_risks(self, z: Floats) -> Floats:
        """Return the log relative risks, of shape (rows, arms)."""
        if self.regression is None:
            return np.zeros((z.shape[1], self.codes.shape[1]))
        return _log_risks(self.regression, self.codes, z)

    def risk(self, z: Floats, arm: Ints) -> Floats:
        """Return each row's relative risk in its own arm."""
        return np.asarray(np.exp(self.log_risks(z)[np.arange(len(arm)), arm]))

    def before(self, time: Floats) -> Ints:
        """Return the column of `cumulative` that holds just before each time."""
        return self.times.searchsorted(time)

    def averages(self, edges: Floats) -> Floats:
        """Return each arm's mean baseline over the time between successive edges."""
        knots = np.union1d(edges, self.times[self.times < edges[-1]])
        areas = self.cumulative[:, self.before(knots[1:])] * np.diff(knots)
        return np.add.reduceat(areas, knots.searchsorted(edges[:-1]), axis=1) / np.diff(edges)


def _log_risks(regression: Regression, codes: Floats, z: Floats) -> Floats:
    parts = regression.parts(z)
    return np.asarray(parts[:1].T + parts[1:].T @ codes).clip(-FURTHEST, FURTHEST)
