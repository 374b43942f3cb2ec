"""Choose a regression's terms stepwise, by an information criterion that allows for the search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.nuisance.least_squares import solve

_MOST_TERMS = 60
_ROWS_PER_TERM = 3
_NEW_VARIATION = 1e-6
_PERFECT_FIT = 1e-12


@dataclass(frozen=True, eq=False)
class Family:
    """Candidate terms that compete with each other.

    Choosing k of its m terms adds ``price * k + 2 log C(m, k)`` to the criterion, so the first
    term of a large family needs strong evidence and later ones need less.
    """

    columns: Floats
    price: float
    factor: Floats | float = 1.0
    """Multiplies every column, which spares a copy of them."""


def choose_terms(
    fixed: Floats, families: Sequence[Family], target: Floats, weights: Floats
) -> list[Ints]:
    """Return each family's chosen terms, at a local minimum of ``n log RSS`` plus their price.

    The `fixed` columns, of which the first is the constant, are always in the model.
    """
    search = _Search(fixed, families, target, weights)
    for _ in range(4 * _MOST_TERMS):
        if not search.step():
            break
    chosen = np.sort(np.array(search.chosen, np.intp))
    starts = np.cumsum([0, *search.sizes])
    return [chosen[search.family[chosen] == f] - starts[f] for f in range(len(families))]


class _Search:
    """The cross-products of the model's columns with every candidate, kept up to date."""

    def __init__(
        self, fixed: Floats, families: Sequence[Family], target: Floats, weights: Floats
    ) -> None:
        self.families, self.weights = families, weights
        self.sizes = np.array([len(f.columns) for f in families])
        self.prices = np.array([f.price for f in families])
        self.family = np.repeat(np.arange(len(families)), self.sizes)
        self.chosen: list[int] = []
        self.n_fixed = len(fixed)
        # Weights make rows less informative, and the criterion counts them so.
        self.n_effective = float(weights.sum() ** 2 / (weights @ weights))
        self.room = min(_MOST_TERMS, (len(target) - len(fixed)) // _ROWS_PER_TERM)
        self.floor = _PERFECT_FIT * float(weights @ (target - target.mean()) ** 2) + 1e-300
        weighted = fixed * weights
        fixed_gram = weighted @ fixed.T
        residual = target - solve(fixed_gram, weighted @ target) @ fixed
        self.total = float(weights @ residual**2)
        self.moments = self._cross((weights * residual)[None])[0]
        self.raw_squares = np.concatenate(
            [np.einsum("ji,ji,i->j", f.columns, f.columns, weights * f.factor**2) for f in families]
        )
        self.fixed_cross = self._cross(weighted)
        self.fixed_fit = solve(fixed_gram, self.fixed_cross)
        self.squares = self.raw_squares - (self.fixed_cross * self.fixed_fit).sum(axis=0)
        self.cross = np.empty((0, len(self.family)))

    def step(self) -> bool:
        """Drop or else add the term that lowers the criterion most; say whether one did."""
        chosen = self.chosen
        inverse = np.linalg.inv(self.cross[:, chosen])
        coefficients = inverse @ self.moments[chosen]
        rss = max(self.total - float(coefficients @ self.moments[chosen]), 0) + self.floor
        counts = np.bincount(self.family[chosen], minlength=len(self.sizes))
        freedom = max(self.n_effective - self.n_fixed - len(chosen), 0)
        if chosen:
            loss = (freedom + 1) * np.log1p(coefficients**2 / inverse.diagonal() / rss)
            change = loss - self._next_price(np.maximum(counts - 1, 0))[self.family[chosen]]
            if change.min() < -1e-6:
                worst = int(change.argmin())
                del chosen[worst]
                self.cross = np.delete(self.cross, worst, axis=0)
                return True
        if len(chosen) >= self.room or not len(self.family):
            return False
        squares = self.squares - (self.cross * (inverse @ self.cross)).sum(axis=0)
        squares[squares <= _NEW_VARIATION * self.raw_squares] = np.inf
        explained = (self.moments - coefficients @ self.cross) ** 2 / squares
        gain = -freedom * np.log(np.maximum(1 - explained / rss, _PERFECT_FIT))
        change = self._next_price(counts)[self.family] - gain
        best = int(change.argmin())
        if change[best] < 0:
            self._add(best)
        return bool(change[best] < 0)

    def _next_price(self, counts: Ints) -> Floats:
        """The price of one more term from each family; it never falls below the family's own."""
        rivals: Floats = np.maximum((self.sizes - counts) / (counts + 1), 1)
        return np.asarray(self.prices + 2 * np.log(rivals))

    def _add(self, term: int) -> None:
        index = self.family[term]
        family = self.families[index]
        column = family.columns[term - self.sizes[:index].sum()] * family.factor
        cross = self._cross((column * self.weights)[None])[0]
        self.cross = np.vstack([self.cross, cross - self.fixed_cross[:, term] @ self.fixed_fit])
        self.chosen.append(term)

    def _cross(self, weighted: Floats) -> Floats:
        return np.hstack([(weighted * f.factor) @ f.columns.T for f in self.families])
