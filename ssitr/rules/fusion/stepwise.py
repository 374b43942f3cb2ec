"""Choose a regression's terms stepwise, by an information criterion that allows for the search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.fusion.least_squares import gram, solve
from ssitr.runtime.blocks import block_total

_MOST_TERMS = 60
_ROWS_PER_TERM = 3
_RIVALS = 12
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
        self.known: dict[int, Floats] = {}
        self.n_fixed = len(fixed)
        # Weights make rows less informative, and the criterion counts them so.
        self.n_effective = float(weights.sum() ** 2 / (weights @ weights))
        self.room = min(_MOST_TERMS, (len(target) - len(fixed)) // _ROWS_PER_TERM)
        self.floor = _PERFECT_FIT * float(weights @ (target - target.mean()) ** 2) + 1e-300
        fixed_gram = gram(fixed, weights)
        residual = target - solve(fixed_gram, fixed @ (weights * target)) @ fixed
        self.total = float(weights @ residual**2)
        self.weighted = [(f.columns, weights * f.factor) for f in families]
        self.squared = [weights * f.factor**2 for f in families]
        cross = self._cross(np.vstack([residual, fixed]))
        self.moments, self.fixed_cross = cross[0], cross[1:]
        self.raw_squares = block_total(self._squares, len(target))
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
        if improves := bool(change.min() < 0):
            self._add(change)
        return improves

    def _next_price(self, counts: Ints) -> Floats:
        """The price of one more term from each family; it never falls below the family's own."""
        rivals: Floats = np.maximum((self.sizes - counts) / (counts + 1), 1)
        return np.asarray(self.prices + 2 * np.log(rivals))

    def _add(self, changes: Floats) -> None:
        """Add the best term; one pass over the candidates serves its close rivals too."""
        ranked = np.argsort(changes, kind="stable")[:_RIVALS]
        if (best := int(ranked[0])) not in self.known:
            new = [t for t in ranked.tolist() if changes[t] < 0 and t not in self.known]
            cross = self._cross(np.array([self._column(term) for term in new]))
            cross -= self.fixed_cross[:, new].T @ self.fixed_fit
            self.known.update(zip(new, cross, strict=True))
        self.cross = np.vstack([self.cross, self.known[best]])
        self.chosen.append(best)

    def _column(self, term: int) -> Floats:
        index = self.family[term]
        family = self.families[index]
        return np.asarray(family.columns[term - self.sizes[:index].sum()] * family.factor)

    def _cross(self, columns: Floats) -> Floats:
        """Return the weighted products of some columns with every candidate."""

        def of_block(rows: slice) -> Floats:
            pairs = ((x[:, rows], w[rows]) for x, w in self.weighted)
            return np.hstack([_products(columns[:, rows], x, weights) for x, weights in pairs])

        return block_total(of_block, columns.shape[1])

    def _squares(self, rows: slice) -> Floats:
        pairs = ((x[:, rows], w) for (x, _), w in zip(self.weighted, self.squared, strict=True))
        return np.concatenate([np.einsum("ji,ji,i->j", x, x, w[rows]) for x, w in pairs])


def _products(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Return ``left @ diag(weights) @ right.T``, copying the smaller of the two."""
    return left * weights @ right.T if len(left) < len(right) else left @ (right * weights).T
