"""The covariates of the nuisance models: the rule's columns, then the confounders."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.runtime.blocks import by_columns

FENCE = 1.0
"""How far past the bulk of a covariate's values, in units of its span, a value is held."""


def fences(x: Floats, spans: float = 1.0) -> Floats:
    """Return each column's lower and upper limit, beyond which a value is out of scale.

    The bulk leaves out the cube root of the number of rows at each end. A column that is
    constant in its bulk, such as a rare flag, keeps its whole range. So does a flag whose gaps
    were filled with its mean, which is known by ends that are successive whole numbers.
    """
    outer = min(round(len(x) ** (1 / 3)), (len(x) - 1) // 2)
    columns, ranks = np.atleast_2d(x.T), [0, outer, -1 - outer, -1]
    ends = by_columns(lambda j: np.array([np.sort(c)[ranks] for c in columns[j]]), *columns.shape)
    least, low, high, greatest = np.reshape(ends, (*x.shape[1:], 4)).T
    reach = spans * FENCE * (high - low)
    rare_flag = (least % 1 == 0) & (greatest - least == 1) & (high - low < 1)
    return np.where((reach > 0) & ~rare_flag, [low - reach, high + reach], [least, greatest])


def is_complete(sample: Sample) -> Bools:
    """Mark the rows that have a treatment and the confounders."""
    return np.asarray((sample.arm >= 0) & ~np.isnan(sample.adjust[:, :1]).any(axis=1))


@dataclass(frozen=True, eq=False)
class Features:
    """Winsorises and standardises covariates as the labeled rows of one sample direct.

    Matrices have one row for each covariate and one column for each patient.

    Attributes
    ----------
    limits : ndarray of shape (2, covariates)
    center, scale : ndarray of shape (covariates,)
        The scale of a constant is infinite.
    regression : ndarray or None
        Predicts the confounders from the rule's columns, where some rows lack them.
    """

    limits: Floats
    center: Floats
    scale: Floats
    regression: Floats | None = None

    @classmethod
    def of(cls, sample: Sample, lacking: bool | None = None) -> "Features":
        """Learn from a sample; `lacking` says whether rows without confounders are to come."""
        n = sample.n_labeled
        x = covariates(sample, slice(n))
        limits = fences(x)
        x = x.clip(*limits)
        span = np.ptp(x, axis=0)
        scale = np.where(span > 0, span * (x / np.where(span > 0, span, 1)).std(axis=0), np.inf)
        features = cls(limits, x.mean(axis=0), scale)
        if not (np.isnan(sample.adjust[n:, :1]).any() if lacking is None else lacking):
            return features
        rule, adjust = np.split(features.standardise(x), [x.shape[1] - sample.adjust.shape[1]])
        slopes = np.linalg.solve(rule @ rule.T + np.eye(len(rule)), rule @ adjust.T)
        return replace(features, regression=np.asarray(slopes.T, float))

    def standardise(self, x: Floats) -> Floats:
        """Return the features of `covariates`."""
        z = np.empty(x.shape[::-1])
        np.clip(x.T, *self.limits[..., None], out=z)
        z -= self.center[:, None]
        z /= self.scale[:, None]
        return z

    def shared(self, x: Floats) -> Floats:
        """Return `covariates` as far as all rows have them, with any confounders predicted."""
        if self.regression is None:
            return x
        p = self.regression.shape[1]
        predicted = (self.regression @ self.standardise(x)[:p]).T
        spread = np.where(np.isfinite(self.scale[p:]), self.scale[p:], 0)
        return np.hstack([x[:, :p], self.center[p:] + spread * predicted])


def covariates(sample: Sample, rows: slice | Ints | Bools) -> Floats:
    """Return the rule's columns, less any intercept, and then the confounders, in their units."""
    rule = sample.rule[rows][:, int(sample.intercept) :]
    return np.hstack([rule, sample.adjust[rows]]) if sample.adjust.shape[1] else rule
