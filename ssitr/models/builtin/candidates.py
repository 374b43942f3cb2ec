"""The functions that the built-in regression may use, and the screening of its candidate terms.

Candidates are ranked by their score statistics against the residuals of the current fit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.models.builtin.basis import N_SMOOTH, Basis
from ssitr.models.builtin.terms import EFFECT, Kind, Terms
from ssitr.runtime.blocks import block_total, by_columns, row_blocks
from ssitr.runtime.jit import kernel
from ssitr.runtime.lazy import cached_property

N_LEADING = 8
"""The functions with the largest coefficients, which are multiplied by each other and by lines."""

_N_INDICES = 2
_BLOCK_VALUES, _LEAST_ROWS = 1 << 17, 1024


class Residuals(NamedTuple):
    """What a score statistic needs of each row, and each arm's `codes` in the contrasts."""

    part: int
    information: Floats
    score: Floats
    arm: Ints
    codes: Floats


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

    def __init__(self, z: Floats, weights: Floats, indicators: Sequence[int]) -> None:
        self.z, self.shares, self._indicators = z, weights / weights.sum(), indicators
        self.directions = np.zeros((_N_INDICES, len(z)))
        smooth = Basis.smooth(z, weights)
        unset = Basis.constant()[np.zeros(_N_INDICES * N_SMOOTH, np.intp)]
        self.basis = Basis.constant() + smooth + unset
        self._variables = np.vstack([z, np.zeros((_N_INDICES, z.shape[1]))])
        own = 1 + np.flatnonzero(smooth.varies)
        self.lines, self._curves = own[(own - 1) % N_SMOOTH == 0], own[(own - 1) % N_SMOOTH > 0]
        self._indices = slice(1 + len(smooth), len(self.basis))

    def values(self, functions: Ints, rows: slice) -> Floats:
        """Return a row of values for each function; all of them together would fill memory."""
        return self.basis[functions](np.ascontiguousarray(self._variables[:, rows]))

    def point_indices(self, directions: Floats) -> None:
        """Redefine the indices as these combinations of the covariates, standardised."""
        indices = directions @ self.z
        spread = np.sqrt(indices**2 @ self.shares)[:, None] + 1e-300
        self.directions, indices, at = directions / spread, indices / spread, self._indices
        smooth = Basis.smooth(indices, self.shares)
        self._variables[len(self.z) :] = indices
        self.basis = self.basis[: at.start] + smooth.after(len(self.z)) + self.basis[at.stop :]

    @property
    def prognosis(self) -> Terms:
        """The term by which the effects follow the index of prognosis."""
        return Terms.of(np.array([self._indices.start]), 0, EFFECT, Kind.PROGNOSIS)

    def line_candidates(self, residuals: Residuals) -> Candidates:
        """Return the covariates' lines; in the effect, indicators of gaps are a kind apart."""
        terms = Terms.of(self.lines, 0, residuals.part, Kind.LINE)
        if residuals.part == EFFECT:
            terms.kind[np.isin(self.basis.column[self.lines], self._indicators)] = Kind.GAP
        return Candidates(terms, self._statistics(self.lines, residuals)[0], np.zeros(len(Kind)))

    def candidates(self, residuals: Residuals, importance: Floats) -> Candidates:
        """Return curves, steps, functions of the indices, and products."""
        part, indices = residuals.part, np.arange(self._indices.start, self._indices.stop)
        indices = indices[self.basis.varies[indices]]
        is_line = (indices - 1) % N_SMOOTH == 0
        bent = indices[~is_line]
        smooth = self._statistics(np.append(self._curves, bent), residuals)[0]
        leading = np.argsort(-importance, kind="stable")[: min(N_LEADING, (importance > 0).sum())]
        steps, step_statistics = self._steps(residuals)
        found = [
            (Terms.of(self._curves, 0, part, Kind.CURVE), smooth[: len(self._curves)]),
            (Terms.of(bent, 0, part, Kind.INDEX), smooth[len(self._curves) :]),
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
        column = self.basis.column[factors]
        first, second = np.nonzero(np.triu(column[:, None] != column))
        terms = Terms.of(factors[first], factors[second], residuals.part, Kind.PRODUCT)
        terms.kind[second < len(leading)] = Kind.LEADING_PRODUCT
        return terms, self._statistics(factors, residuals, paired=True)[first, second]

    def _steps(self, residuals: Residuals) -> tuple[Ints, Floats]:
        """Return each covariate's best step, which joins the basis if it is new."""
        (column, order, factors), by_row = self._cuts, residuals[1:]
        found = by_columns(lambda j: _best_steps(order[j], factors[j], *by_row), *order.shape)
        statistics, at = found[:, 0], found[:, 1].astype(np.intp)
        kept, first = np.flatnonzero(statistics > 0), self._indices.stop
        column, at = column[kept], at[kept]
        thresholds = (self.z[column, order[kept, at]] + self.z[column, order[kept, at + 1]]) / 2
        above = (self.z[column] > thresholds[:, None]) @ self.shares
        steps, old = Basis.steps(column, thresholds, above), self.basis[first:]
        new = steps[np.flatnonzero(~_same_steps(steps, old).any(axis=1))]
        self.basis = self.basis + new
        return first + np.nonzero(_same_steps(steps, old + new))[1], statistics[kept]

    @cached_property
    def _cuts(self) -> tuple[Ints, Ints, Floats]:
        """The covariates with over two values, their rows in order, and their `_step_factors`."""
        columns = np.unique(self.basis.column[self._curves])
        shape = len(columns), self.z.shape[1]
        order = by_columns(lambda j: np.argsort(self.z[columns[j]], axis=1), *shape)
        factors = by_columns(lambda j: self._factors(columns[j], order[j]), *shape)
        return columns, order, factors

    def _factors(self, columns: Ints, order: Ints) -> Floats:
        factors = np.empty(order.shape)
        for j, rows, out in zip(columns, order, factors, strict=True):
            ordered, own = self.z[j].take(rows), self.basis[1 + j * N_SMOOTH + np.arange(N_SMOOTH)]
            out[:] = _step_factors(ordered, self.shares[rows], own.after(-j)(ordered[None]))
        return factors

    def _statistics(self, functions: Ints, residuals: Residuals, paired: bool = False) -> Floats:
        """Return the mean chi-square over contrasts of each function, or of each product of two."""
        basis, (_, information, score, arm, codes) = self.basis[functions], residuals
        most = max(_BLOCK_VALUES // (len(basis) + 1), _LEAST_ROWS)

        def totals(part: slice) -> Floats:
            sums = np.zeros((2, len(codes), len(basis) if paired else 1, len(basis)))
            for a in range(len(codes)):
                own = part.start + np.flatnonzero(arm[part] == a)
                for rows in (own[block] for block in row_blocks(len(own), most)):
                    values = basis(self._variables.take(rows, axis=1))
                    for total, by_row in zip(sums[:, a], (score, information), strict=True):
                        total += np.dot(values * by_row[rows] if paired else by_row[rows], values.T)
                        values *= values
            return sums

        sums = block_total(totals, len(arm))
        scores, variances = np.tensordot(codes.T, sums[0], 1), np.tensordot(codes.T**2, sums[1], 1)
        return np.asarray((scores**2 / (variances + 1e-9)).mean(axis=0))


def _same_steps(steps: Basis, others: Basis) -> Bools:
    same_column = steps.column[:, None] == others.column
    return np.asarray(same_column & (steps.thresholds[:, None] == others.thresholds))


@kernel
def _step_factors(ordered: Floats, shares: Floats, smooth: Floats) -> Floats:
    """Return what multiplies the chi-square of a step after each row; 0 where none may be.

    A step that the covariate's `smooth` functions nearly span leaves little in the residuals, and
    its statistic is raised for that.
    """
    n, below = len(ordered), 0.0
    factors, loadings, least = np.zeros(n), np.zeros(N_SMOOTH), np.sqrt(n) / 2
    for i in range(n - 1):
        below, spanned = below + shares[i], 0.0
        for k in range(N_SMOOTH):
            loadings[k] += shares[i] * smooth[k, i]
            spanned += loadings[k] ** 2
        left = 1 - spanned / (below * (1 - below))
        if min(i + 1, n - 1 - i) >= least and ordered[i + 1] - ordered[i] >= 1e-9 and left > 1e-3:
            factors[i] = 1 / np.sqrt(left)
    return factors


@kernel
def _best_steps(
    order: Ints, factors: Floats, information: Floats, score: Floats, arm: Ints, codes: Floats
) -> Floats:
    """Return each covariate's greatest chi-square of a step, and its place in the `order`."""
    n, n_contrasts = len(score), codes.shape[1]
    best = np.zeros((len(order), 2))
    totals = np.zeros((2, n_contrasts))
    for i in range(n):
        for c in range(n_contrasts):
            totals[0, c] += information[i] * codes[arm[i], c] ** 2
            totals[1, c] += score[i] * codes[arm[i], c]
    for j in range(len(order)):
        sums = np.zeros((2, n_contrasts))
        for at in range(n):
            i, statistic = order[j, at], 0.0
            a = arm[i] if n_contrasts > 1 else 0
            for c in range(n_contrasts):
                sums[0, c] += information[i] * codes[a, c] ** 2
                sums[1, c] += score[i] * codes[a, c]
            for c in range(n_contrasts if factors[j, at] else 0):
                part = sums[0, c] / totals[0, c]
                variance = totals[0, c] * (part * (1 - part) + 1e-3 / n)
                statistic += (sums[1, c] - part * totals[1, c]) ** 2 / variance
            statistic *= factors[j, at] / n_contrasts
            if statistic > best[j, 0] * (1 + 1e-9):
                best[j, 0], best[j, 1] = statistic, at
    return best
