"""The curves and products from which the built-in outcome models choose."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.legendre import legvander

from ssitr.arrays import Floats, Ints
from ssitr.runtime.blocks import by_block

_CURVE_DEGREES = range(1, 7)
_MOST_CELLS = 50_000_000
_MOST_TERMS = 1000
_CLIP = 4.0


@dataclass(frozen=True, eq=False)
class Terms:
    """Nonlinear functions of standardised features.

    Each row of `table` is ``(j, degree, k)``, for the term ``curve(z[j], degree) * z[k]``, where
    feature 0 is the constant. Degree 0 is z itself, held within four standard deviations. Higher
    degrees are Legendre polynomials of ``z / sqrt(2 + z**2)``, which is bounded, so that no term
    extrapolates wildly.
    """

    table: Ints

    @classmethod
    def candidates(cls, features: Floats, target: Floats, *, rich: bool = False) -> "Terms":
        """List each feature's curves and each pair's product; if `rich`, curved products too.

        Where these are too many to hold, curved products go first, and then the terms of the
        features that are least correlated with the target.
        """
        levels = (np.diff(np.sort(features, axis=1), axis=1) > 0).sum(axis=1) + 1
        varying = np.flatnonzero(levels > 1).tolist()
        curves = [(j, d) for j in varying for d in _CURVE_DEGREES if levels[j] > d + 2]
        pairs = combinations_with_replacement(varying, 2)
        table = [(j, d, 0) for j, d in curves]
        table += [(j, 0, k) for j, k in pairs if j != k or levels[j] > 2]
        table += [(j, d, k) for j, d in curves if rich and d % 2 for k in varying if k != j]
        j, degree, k = (terms := np.array(table, np.intp).reshape(-1, 3)).T
        rank = np.argsort(np.argsort(-np.abs(features @ (target - target.mean())), kind="stable"))
        order = np.lexsort((np.maximum(rank[j], rank[k] * (k > 0)), degree * k > 0))
        return cls(terms[np.sort(order[: min(_MOST_TERMS, _MOST_CELLS // len(target))])])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, chosen: Ints) -> "Terms":
        return Terms(self.table[chosen])

    def __call__(self, features: Floats) -> Floats:
        """Return one row of values for each term."""
        return by_block(lambda rows: self._values(features[:, rows]), features.shape[1])

    def _values(self, features: Floats) -> Floats:
        values = np.empty((len(self), features.shape[1]))
        clipped = np.clip(features, -_CLIP, _CLIP) if len(self) else features
        polynomials: dict[int, Floats] = {}
        for value, (j, degree, k) in zip(values, self.table.tolist(), strict=True):
            if degree and j not in polynomials:
                bounded = clipped[j] / np.sqrt(2 + clipped[j] ** 2)
                polynomials[j] = legvander(bounded, _CURVE_DEGREES[-1]).T
            np.multiply(polynomials[j][degree] if degree else clipped[j], clipped[k], out=value)
        return values
