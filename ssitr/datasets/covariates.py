"""Correlated covariates of mixed types, and their missing values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from ssitr.arrays import Floats

# Each turns a standard normal into a covariate. The continuous ones have mean 0 and SD 1.
MARGINS = {
    "normal": lambda z: z,
    "uniform": lambda z: np.sqrt(12) * (ndtr(z) - 0.5),
    "skewed": lambda z: np.expm1(0.6 * z - 0.18) / np.sqrt(np.expm1(0.36)),
    "binary": lambda z: z > ndtri(0.6),
    "rare flag": lambda z: z > ndtri(0.97),
}
MOST_INCOMPLETE = 5


def quasi_uniform(log2_rows: int, columns: int, seed: int = 0) -> Floats:
    """Return scrambled Sobol points, strictly inside the unit cube."""
    from scipy.stats.qmc import Sobol

    return np.asarray(Sobol(columns, seed=seed).random_base2(log2_rows) + 2.0**-31)


@dataclass(frozen=True)
class Covariates:
    """A Gaussian copula in which neighbouring columns have the given correlation.

    With `missing`, about a fifth of each of up to five columns after the first is not recorded:
    "at random" given the first column, or by its "own value".
    """

    margins: tuple[str, ...]
    correlation: float
    missing: str | None

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [f"x{j + 1}" for j in range(len(self.margins))]

    @property
    def incomplete(self) -> range:
        """The positions of the columns that have missing values."""
        return range(1, min(len(self.margins), 1 + MOST_INCOMPLETE) if self.missing else 1)

    def transform(self, normals: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """Return the true and the recorded covariates, from independent variates."""
        z = np.array(normals, order="F")
        for j in range(1, z.shape[1]):
            z[:, j] = self.correlation * z[:, j - 1] + np.sqrt(1 - self.correlation**2) * z[:, j]
        x = np.array([MARGINS[name](z[:, j]) for j, name in enumerate(self.margins)], float).T
        recorded = x.copy() if self.missing else x
        for k, j in enumerate(self.incomplete):
            cause = x[:, j if self.missing == "own value" else 0]
            recorded[uniforms[:, k] < expit(cause - 1.65), j] = np.nan
        return x, recorded

    def population(self, log2_rows: int, seed: int = 0) -> tuple[Floats, Floats]:
        """Return quasi-random true and recorded covariates."""
        p = len(self.margins)
        points = quasi_uniform(log2_rows, p + len(self.incomplete), seed)
        return self.transform(ndtri(points[:, :p]), points[:, p:])
