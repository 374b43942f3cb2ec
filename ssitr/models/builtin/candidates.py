"""The functions that the built-in regression may use, and the screening of its candidate terms.

Candidates are ranked by their score statistics against the residuals of the current fit.
"""

from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.models.builtin.basis import N_SMOOTH, Basis
from ssitr.models.builtin.terms import EFFECT, Kind, Terms
from ssitr.runtime.jit import kernel
from ssitr.runtime.lazy import cached_property

N_LEADING = 8
"""The functions with the largest coefficients, which are multiplied by each other and by lines."""

_N_INDICES = 2


class Residuals(NamedTuple):
    """What a score statistic needs of each row, with one row of each array for each contrast."""

    part: int
    information: Floats
    score: Floats


class Candidates(NamedTuple):
    """Terms, their chi-squares for each coefficient, and how many each kind really offers."""

    terms: Terms
    statistics: Floats
    counts: Floats


class Dictionary:
    """The basis on the fitted rows: the constant, smooth functions, and then any steps.

    The covariates are followed by two indices, which are linear in them: one of prognosis, and
    one of the effect.
    """

    def __init__(self, z: Floats, weights: Floats) -> None:
        self.z, self.shares = z, weights / weights.sum()
        self.directions = np.zeros((_N_INDICES, len(z)))
        smooth = Basis.smooth(z, weights)
        unset = Basis.constant()[np.zeros(_N_INDICES * N_SMOOTH, np.intp)]
        self.basis = Basis.constant() + smooth + unset
        self.values = self.basis(z)
        own = 1 + np.flatnonzero(smooth.varies)
        self.lines, self._curves = own[(own - 1) % N_SMOOTH == 0], own[(own - 1) % N_SMOOTH > 0]
        self._indices = slice(1 + len(smooth), len(self.basis))

    def point_indices(self, directions: Floats) -> None:
        """Redefine the indices as these combinations of the covariates, standardised."""
        indices = directions @ self.z
        spread = np.sqrt(indices**2 @ self.shares)[:, None] + 1e-300
        self.directions, indices, at = directions / spread, indices / spread, self._indices
        smooth = Basis.smooth(indices, self.shares)
        self.values[at] = smooth(indices)
        self.basis = self.basis[: at.start] + smooth.after(len(self.z)) + self.basis[at.stop :]

    @property
    def prognosis(self) -> Terms:
        """The term by which the effects follow the index of prognosis."""
        return Terms.of(np.array([self._indices.start]), 0, EFFECT, Kind.PROGNOSIS)

    def line_candidates(self, residuals: Residuals) -> Candidates:
        """Return the covariates' lines."""
        terms = Terms.of(self.lines, 0, residuals.part, Kind.LINE)
        statistics = _statistics(self.values[self.lines], self.values[:1], residuals)[0]
        return Candidates(terms, statistics, np.zeros(len(Kind)))

    def candidates(self, residuals: Residuals, importance: Floats) -> Candidates:
        """Return curves, steps, functions of the indices, and products."""
        part, indices = residuals.part, np.arange(self._indices.start, self._indices.stop)
        indices = indices[self.basis.varies[indices]]
        is_line = (indices - 1) % N_SMOOTH == 0
        bent = indices[~is_line]
        smooth = _statistics(self.values[: self._indices.stop], self.values[:1], residuals)[0]
        leading = np.argsort(-importance, kind="stable")[: min(N_LEADING, (importance > 0).sum())]
        steps, step_statistics = self._steps(residuals)
        found = [
            (Terms.of(self._curves, 0, part, Kind.CURVE), smooth[self._curves]),
            (Terms.of(bent, 0, part, Kind.INDEX), smooth[bent]),
            (Terms.of(steps, 0, part, Kind.STEP), step_statistics),
            self._products(np.union1d(leading, indices[is_line]), residuals),
        ]
        terms = Terms.joined(*(terms for terms, _ in found))
        counts = np.bincount(terms.kind, minlength=len(Kind)).astype(float)
        counts[Kind.STEP] *= 2 * np.sqrt(self.z.shape[1])  # Each is the best of many thresholds.
        return Candidates(terms, np.concatenate([each for _, each in found]), counts)

    def _products(self, leading: Ints, residuals: Residuals) -> tuple[Terms, Floats]:
        """Return the products of two lines or leading functions, of different covariates."""
        factors = np.append(leading, np.setdiff1d(self.lines, leading))
        values, column = self.values[factors], self.basis.column[factors]
        first, second = np.nonzero(np.triu(column[:, None] != column))
        terms = Terms.of(factors[first], factors[second], residuals.part, Kind.PRODUCT)
        terms.kind[second < len(leading)] = Kind.LEADING_PRODUCT
        return terms, _statistics(values, values, residuals)[first, second]

    def _steps(self, residuals: Residuals) -> tuple[Ints, Floats]:
        """Return each covariate's best step, which joins the basis if it is new."""
        _, information, score = residuals
        arguments = self.z, self._order, self.values, self.shares, information, score
        statistics, thresholds, above = _best_steps(*arguments).T
        column, first = np.flatnonzero(statistics > 0), self._indices.stop
        steps = Basis.steps(column, thresholds[column], above[column])
        old = self.basis[first:]
        new = steps[np.flatnonzero(~_same_steps(steps, old).any(axis=1))]
        self.basis, self.values = self.basis + new, np.vstack([self.values, new(self.z)])
        return first + np.nonzero(_same_steps(steps, old + new))[1], statistics[column]

    @cached_property
    def _order(self) -> Ints:
        """Each covariate's rows in increasing order; one with two values has no further step."""
        order = np.full(self.z.shape, -1)
        curved = np.unique(self.basis.column[self._curves])
        order[curved] = np.argsort(self.z[curved], axis=1)
        return order


def _same_steps(steps: Basis, others: Basis) -> Bools:
    same_column = steps.column[:, None] == others.column
    return np.asarray(same_column & (steps.thresholds[:, None] == others.thresholds))


def _statistics(values: Floats, others: Floats, residuals: Residuals) -> Floats:
    """Return the mean chi-square over contrasts of each of `others` times each of `values`."""
    total = np.zeros((len(others), len(values)))
    squares, other_squares = values**2, others**2
    for information, score in zip(residuals.information, residuals.score, strict=True):
        variance = (other_squares * information) @ squares.T
        total += ((others * score) @ values.T) ** 2 / (variance + 1e-9)
    return total / len(residuals.score)


@kernel
def _best_steps(
    z: Floats, order: Ints, values: Floats, shares: Floats, information: Floats, score: Floats
) -> Floats:
    """Return each covariate's greatest chi-square of a step, its threshold and the share above.

    A step that the covariate's smooth functions nearly span leaves little in the residuals, and
    its statistic is raised for that.
    """
    found, n, n_contrasts = np.zeros((len(z), 3)), len(shares), len(score)
    totals, least = np.zeros((2, n_contrasts)), np.sqrt(n) / 2
    for c in range(n_contrasts):
        for i in range(n):
            totals[0, c] += information[c, i]
            totals[1, c] += score[c, i]
    for j in range(len(z)):
        sums, loadings, below = np.zeros((2, n_contrasts)), np.zeros(N_SMOOTH), 0.0
        for at in range(n - 1 if order[j, 0] >= 0 else 0):
            i, following, spanned = order[j, at], z[j, order[j, at + 1]], 0.0
            below += shares[i]
            for c in range(n_contrasts):
                sums[0, c] += information[c, i]
                sums[1, c] += score[c, i]
            for k in range(N_SMOOTH):
                loadings[k] += shares[i] * values[1 + j * N_SMOOTH + k, i]
                spanned += loadings[k] ** 2
            left = 1 - spanned / (below * (1 - below))
            if min(at + 1, n - 1 - at) < least or following - z[j, i] < 1e-9 or not left > 1e-3:
                continue
            statistic = 0.0
            for c in range(n_contrasts):
                part = sums[0, c] / totals[0, c]
                variance = totals[0, c] * (part * (1 - part) + 1e-3 / n)
                statistic += (sums[1, c] - part * totals[1, c]) ** 2 / variance
            statistic /= n_contrasts * np.sqrt(left)
            if statistic > found[j, 0] * (1 + 1e-9):
                found[j, 0], found[j, 1] = statistic, (following + z[j, i]) / 2
                found[j, 2] = 1 - below
    return found
