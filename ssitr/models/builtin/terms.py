"""The terms of the built-in regression: products of functions of its basis."""

from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.runtime.jit import vector_kernel

MAIN, EFFECT = range(2)


class Kind(IntEnum):
    """The kinds of term. Each, in the main part and in the effects, is one block of the prior."""

    CONSTANT = 0
    LINE = 1
    GAP = 2
    PROGNOSIS = 3
    CURVE = 4
    RAMP = 5
    INDEX = 6
    LEADING_PRODUCT = 7
    PRODUCT = 8
    INTERACTION = 9
    RELATIVE = 10


class Terms(NamedTuple):
    """Each term's functions, its part and its `Kind`.

    `factors` has a row for each term and at least two columns, and is padded with function 0,
    which is the constant.
    """

    factors: Ints
    part: Ints
    kind: Ints

    @classmethod
    def of(cls, first: Ints, second: Ints | int, part: int, kind: Kind) -> "Terms":
        """Return products of two functions, of one part and kind."""
        table = np.empty((len(first), 4), np.intp)
        table[:, 0], table[:, 1], table[:, 2:] = first, second, (part, kind)
        return cls(table[:, :2], table[:, 2], table[:, 3])

    @classmethod
    def joined(cls, *several: "Terms") -> "Terms":
        """Return all of the terms, in order."""
        factors, part, kind = zip(*several, strict=True)
        return cls(stacked(*factors), np.concatenate(part), np.concatenate(kind))

    def take(self, which: Ints | Bools) -> "Terms":
        """Return some of the terms."""
        return Terms(self.factors[which], self.part[which], self.kind[which])

    def narrowed(self) -> "Terms":
        """Return the same terms, without padding that all of them have."""
        return self._replace(factors=self.factors[:, : max(self.factors.any(axis=0).sum(), 2)])

    @property
    def block(self) -> Ints:
        """Each term's block."""
        return self.kind + len(Kind) * self.part

    @property
    def is_linear(self) -> Bools:
        """Which terms are the constants and the lines with which a fit starts."""
        return self.kind <= Kind.PROGNOSIS

    def among(self, others: "Terms") -> Bools:
        """Say which of these terms of at most two factors are among the `others`."""
        short = ~others.factors[:, 2:].any(axis=1)
        own, held = self._keys(), np.sort(others._keys()[short])
        return np.asarray(held.take(held.searchsorted(own), mode="clip") == own)

    def relatives(self, held: "Terms", n_parts: int) -> "Terms":
        """Return these terms in the other part, and their interactions less one factor.

        Those that are already `held` are left out.
        """
        seen, rows, width = set(held._sorted()), [], 1 + self.factors.shape[1]
        for (part, *factors), kind in zip(self._sorted(), self.kind.tolist(), strict=True):
            related = [(other, *factors) for other in range(n_parts) if other != part]
            if kind >= Kind.INTERACTION and len(factors) > 1:
                related += [(part, *fewer) for fewer in combinations(factors, len(factors) - 1)]
            for term in related:
                if term not in seen:
                    seen.add(term)
                    rows.append(term + (0,) * (width - len(term)))
        table = np.array(rows, np.intp).reshape(-1, width)
        return Terms(table[:, 1:], table[:, 0], np.full(len(rows), Kind.RELATIVE))

    def _sorted(self) -> list[tuple[int, ...]]:
        rows = zip(self.part.tolist(), self.factors.tolist(), strict=True)
        return [(part, *sorted(filter(None, factors))) for part, factors in rows]

    def _keys(self) -> Ints:
        first, second = self.factors.T[:2]
        keys = (np.minimum(first, second) << 32) + 2 * np.maximum(first, second) + self.part
        return np.asarray(keys)


def stacked(*several: Ints) -> Ints:
    """Return the rows of some tables of factors, padded to one width."""
    widths = {each.shape[1] for each in several}
    if len(widths) == 1:
        return np.concatenate(several)
    table, start = np.zeros((sum(map(len, several)), max(widths)), np.intp), 0
    for each in several:
        table[start : start + len(each), : each.shape[1]] = each
        start += len(each)
    return table


def renumbered(factors: Ints) -> tuple[Ints, Ints]:
    """Return the constant and the functions that are used, and each factor's place among them."""
    used = np.bincount(factors.ravel(), minlength=1) > 0
    used[0] = True
    return used.nonzero()[0], (used.cumsum() - 1)[factors]


@vector_kernel
def products(values: Floats, factors: Ints) -> Floats:
    """Return a row for each row of `factors`: the product of those rows of `values`."""
    found = np.empty((len(factors), values.shape[1]))
    for t in range(len(factors)):
        one, other, out = values[factors[t, 0]], values[factors[t, 1]], found[t]
        for i in range(len(out)):
            out[i] = one[i] * other[i]
        for k in range(2, factors.shape[1]):
            other = values[factors[t, k]]
            for i in range(len(out) if factors[t, k] else 0):
                out[i] *= other[i]
    return found
