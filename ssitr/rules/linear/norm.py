"""The norm that fixes the scale of a linear rule, whose decisions depend only on ratios."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats

NORMS = ("standardised", "raw")


@dataclass(frozen=True, eq=False)
class Norm:
    """The Euclidean length of a rule's coefficients on the columns ``(x - center) / spread``.

    With coefficients b on x, those are ``u[j] = b[j] * spread[j]``, except that the intercept's
    is ``b[0] + b @ center``. A rule with no intercept has a `center` of 0.

    Attributes
    ----------
    name : {"standardised", "raw"}
    center, spread : ndarray of shape (p,)
        The columns' means and SDs, or 0 and 1 for the raw norm and for the intercept.
    """

    name: str
    center: Floats
    spread: Floats

    @classmethod
    def of(cls, name: str, x: Floats, shares: Floats, intercept: bool) -> "Norm":
        """Measure the columns `x`, whose rows have weights that sum to 1."""
        if name == "raw":
            return cls(name, np.zeros(x.shape[1]), np.ones(x.shape[1]))
        center, span = shares @ x, np.ptp(x, axis=0)
        size = np.where(span > 0, span, np.where(x[0] != 0, np.abs(x[0]), 1))
        spread = size * np.where(span > 0, np.sqrt(shares @ ((x - center) / size) ** 2), 1)
        return cls(name, np.r_[0, center[1:]] * intercept, spread)

    def standard(self, params: Floats) -> Floats:
        """Return u for coefficients b, which lie along the last axis."""
        standard = params * self.spread
        standard[..., 0] += params @ self.center
        return standard

    def params(self, standard: Floats) -> Floats:
        """Return b for coefficients u, which lie along the last axis."""
        params = standard / self.spread
        params[..., 0] -= params @ self.center
        return params

    def length(self, params: Floats) -> Floats:
        """Return the norm of b, with a last axis of size 1."""
        return length(self.standard(params))

    def scaled(self, params: Floats) -> Floats:
        """Return the same rules at unit norm."""
        return params / self.length(params)

    @property
    def bounds(self) -> Floats:
        """The greatest size that each coefficient can have at unit norm."""
        return length(self.params(np.eye(len(self.spread))).T)[:, 0]


def length(vectors: Floats) -> Floats:
    """Return Euclidean lengths along the last axis, which is kept, without overflow and above 0."""
    size = np.abs(vectors).max(axis=-1, keepdims=True) + 1e-300
    return np.asarray(size * np.linalg.norm(vectors / size, axis=-1, keepdims=True) + 1e-300)
