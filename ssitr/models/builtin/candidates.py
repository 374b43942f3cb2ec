"""The screening of the regression's smooth candidate terms: lines, curves and their products.

Candidates are ranked by their score statistics against the residuals of the current fit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.models.builtin.dictionary import Dictionary
from ssitr.models.builtin.terms import EFFECT, Kind, Terms
from ssitr.runtime.blocks import block_total, row_blocks

N_LEADING = 8
"""The functions with the largest coefficients, which are multiplied by each other and by lines."""

_BLOCK_VALUES, _LEAST_ROWS = 1 << 17, 1024


class Residuals(NamedTuple):
    """What a score statistic needs of each row, and each arm's `codes` in the contrasts.

    `robust` is midway between the model's `information` and the empirical variance of the `score`,
    so that a few large residuals do not make a term that rests on few rows.
    """

    part: int
    information: Floats
    robust: Floats
    score: Floats
    arm: Ints
    codes: Floats

    def robustly(self) -> "Residuals":
        """Return the same scores, with the robust variance as their information."""
        return self._replace(information=self.robust)

    def by_contrast(self, rows: slice) -> tuple[Floats, Floats]:
        """Return the scores and their variances, of shape (contrasts, rows)."""
        if len(self.codes) == 1:
            return self.score[None, rows], self.information[None, rows]
        codes = self.codes[self.arm[rows]].T
        return self.score[rows] * codes, self.information[rows] * codes**2


class Candidates(NamedTuple):
    """Terms, and the mean of their chi-squares over the contrasts."""

    terms: Terms
    statistics: Floats


def greatest(statistics: Floats, count: int) -> Ints:
    """Return the places of the greatest positive statistics; rounding does not decide a tie."""
    best = (-statistics.astype(np.float32)).argsort(kind="stable")[:count]
    return best[statistics[best] > 0]


def line_candidates(dictionary: Dictionary, residuals: Residuals, room: int) -> Terms:
    """Return the covariates' best lines; in the effect, gaps' indicators are a kind apart."""
    lines = dictionary.lines
    if len(lines) > room:
        lines = lines[np.sort(np.argsort(-_statistics(dictionary, lines, [residuals])[0])[:room])]
    terms = Terms.of(lines, 0, residuals.part, Kind.LINE)
    if residuals.part == EFFECT:
        terms.kind[dictionary.marks_gaps[dictionary.basis.column[lines]]] = Kind.GAP
    return terms


def smooth_candidates(
    dictionary: Dictionary, parts: Sequence[Residuals], importance: Floats
) -> list[Candidates]:
    """Return for each part the curves, and the products of two lines or leading functions."""
    basis, curves = dictionary.basis, np.concatenate([dictionary.curves, dictionary.index_curves])
    leads = np.zeros(len(basis), bool)
    leads[greatest(importance, N_LEADING)] = True
    leads[dictionary.index_lines] = basis[dictionary.index_lines].varies
    factors = np.concatenate([leads.nonzero()[0], dictionary.lines[~leads[dictionary.lines]]])
    column, place = basis.column[factors], np.arange(len(factors))
    first, second = np.nonzero((column[:, None] != column) & (place[:, None] < place))
    terms = Terms.joined(
        Terms.of(curves, 0, 0, Kind.CURVE),
        Terms.of(factors[first], factors[second], 0, Kind.PRODUCT),
    )
    terms.kind[len(dictionary.curves) : len(curves)] = Kind.INDEX
    terms.kind[len(curves) :][second < leads.sum()] = Kind.LEADING_PRODUCT
    found = []
    for residuals, own in zip(parts, _statistics(dictionary, curves, parts), strict=True):
        paired = _pair_statistics(dictionary, factors, residuals)[first, second]
        of_part = terms._replace(part=terms.part + residuals.part)
        found.append(Candidates(of_part, np.concatenate([own, paired])))
    return found


def _statistics(dictionary: Dictionary, functions: Ints, parts: Sequence[Residuals]) -> Floats:
    """Return the mean chi-square over contrasts of each function, in each part."""
    basis, most = dictionary.basis[functions], _block_rows(len(functions))
    widths = np.array([part.codes.shape[1] for part in parts])

    def totals(block: slice) -> Floats:
        sums = np.zeros((2, widths.sum(), len(basis)))
        for each in row_blocks(block.stop - block.start, most):
            rows = slice(block.start + each.start, block.start + each.stop)
            values = basis(dictionary.variables(rows))
            by_row = zip(*(part.by_contrast(rows) for part in parts), strict=True)
            for total, own in zip(sums, by_row, strict=True):
                total += np.concatenate(own).dot(values.T)
                values *= values
        return sums

    scores, variances = block_total(totals, dictionary.n_rows)
    sums = np.add.reduceat(scores**2 / (variances + 1e-9), widths.cumsum() - widths)
    return np.asarray(sums / widths[:, None])


def _pair_statistics(dictionary: Dictionary, functions: Ints, residuals: Residuals) -> Floats:
    """Return the mean chi-square over contrasts of each product of two functions."""
    basis, (_, information, _, score, arm, codes) = dictionary.basis[functions], residuals

    def totals(block: slice) -> Floats:
        sums = np.zeros((2, len(codes), len(basis), len(basis)))
        for a in range(len(codes)):
            own = block.start + (arm[block] == a).nonzero()[0]
            for rows in (own[each] for each in row_blocks(len(own), _block_rows(len(basis)))):
                values = basis(dictionary.variables(rows))
                sums[0, a] += np.dot(values * score[rows], values.T)
                values *= values
                sums[1, a] += np.dot(values * information[rows], values.T)
        return sums

    scores, variances = block_total(totals, len(arm)).transpose(0, 2, 3, 1)
    each = np.dot(scores, codes) ** 2 / (np.dot(variances, codes**2) + 1e-9)
    return np.asarray(each.sum(axis=2) / codes.shape[1])


def _block_rows(n_functions: int) -> int:
    """Return the number of rows whose values stay in the processor's cache."""
    return max(_BLOCK_VALUES // (n_functions + 1), _LEAST_ROWS)
