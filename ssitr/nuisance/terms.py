"""The curves and products from which the built-in outcome models choose."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import eval_legendre

from ssitr.arrays import Floats, Ints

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
    def candidates(cls, features: Floats, target: Floats) -> "Terms":
        """List each feature's curves and each pair's product.

        Where these are too many to hold, those of the features most correlated with the target
        come first.
        """
        levels = (np.diff(np.sort(features, axis=1), axis=1) > 0).sum(axis=1) + 1
        relevance = np.abs(features @ (target - target.mean()))
        rank = np.argsort(np.argsort(-relevance, kind="stable"))
        varying = np.flatnonzero(levels > 1).tolist()
        table = [(j, d, 0) for j in varying for d in _CURVE_DEGREES if levels[j] > d + 2]
        pairs = combinations_with_replacement(varying, 2)
        table += [(j, 0, k) for j, k in pairs if j != k or levels[j] > 2]
        terms = np.array(table, np.intp).reshape(-1, 3)
        first, second = rank[terms[:, 0]], np.where(terms[:, 2] > 0, rank[terms[:, 2]], 0)
        room = min(_MOST_TERMS, _MOST_CELLS // features.shape[1])
        return cls(terms[np.sort(np.argsort(np.maximum(first, second), kind="stable")[:room])])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, chosen: Ints) -> "Terms":
        return Terms(self.table[chosen])

    def __call__(self, features: Floats) -> Floats:
        """Return one row of values for each term."""
        values = np.empty((len(self), features.shape[1]))
        clipped = np.clip(features, -_CLIP, _CLIP) if len(self) else features
        for value, (j, degree, k) in zip(values, self.table.tolist(), strict=True):
            z = clipped[j]
            curve = eval_legendre(degree, z / np.sqrt(2 + z * z)) if degree else z
            np.multiply(curve, clipped[k], out=value)
        return values
