"""The covariates of the nuisance models: standardised, and served in blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.design.sample import Sample
from ssitr.nuisance.least_squares import least_squares

BLOCK_ROWS = 1 << 16
_BLOCK_PER_LABELED_ROW = 7
_REACH = 8.0


@dataclass(frozen=True, eq=False)
class Features:
    """A sample's covariates as a constant, the rule's columns, then the confounders.

    Matrices have one row for each feature and one column for each patient. Where unlabeled rows
    lack the confounders, `shared` replaces these on every row by their regression on the rule's
    columns, so that it is one function of what all rows have.
    """

    sample: Sample
    center: Floats
    scale: Floats
    regression: Floats | None
    limits: Floats | None = None

    @classmethod
    def of(cls, sample: Sample) -> "Features":
        """Standardise on the labeled rows."""
        n = sample.n_labeled
        raw = np.hstack([sample.rule[:n, int(sample.intercept) :], sample.adjust[:n]])
        scale = np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), np.inf)
        features = cls(sample, raw.mean(axis=0), scale, None)
        if not np.isnan(sample.adjust[n:, :1]).any():
            return features
        rule, adjust = np.split(features.labeled, [1 + features.n_rule])
        regression = least_squares(rule, adjust, np.ones(n)).T
        return cls(sample, features.center, scale, regression)

    def on(self, sample: Sample) -> "Features":
        """Return the same functions of another sample's rows.

        An outlier is held within eight standard deviations of this sample's labeled range, since
        a wild prediction for one held-out row would swamp all other scores.
        """
        limits = np.array([self.labeled.min(axis=1) - _REACH, self.labeled.max(axis=1) + _REACH])
        return Features(sample, self.center, self.scale, self.regression, limits[:, :, None])

    @property
    def n_rule(self) -> int:
        """The number of the rule's columns, not counting an intercept."""
        return int(self.sample.rule.shape[1] - self.sample.intercept)

    @cached_property
    def blocks(self) -> list[slice]:
        """The rows in blocks, so that no step copies a large pool; a thinned sample is one."""
        total = self.sample.n_rows
        size = max(BLOCK_ROWS, _BLOCK_PER_LABELED_ROW * self.sample.n_labeled)
        return [slice(start, min(start + size, total)) for start in range(0, total, size)]

    @cached_property
    def labeled(self) -> Floats:
        """The features of the labeled rows."""
        return self._standardise(slice(self.sample.n_labeled))

    @cached_property
    def complete(self) -> Bools:
        """Which rows have a treatment and the confounders."""
        return np.asarray((self.sample.arm >= 0) & ~np.isnan(self.sample.adjust[:, :1]).any(axis=1))

    def observed(self, rows: slice) -> Floats:
        """Return the features of one of the `blocks`, with 0 for absent confounders."""
        return self._first_block if rows.start == 0 else self._standardise(rows)

    def shared(self, rows: slice) -> Floats:
        """Return the features of one of the `blocks`, as far as every row has them."""
        return self.fill(self.observed(rows))

    def fill(self, features: Floats) -> Floats:
        """Turn observed features into shared ones."""
        if self.regression is None:
            return features
        rule = features[: 1 + self.n_rule]
        return np.vstack([rule, self.regression @ rule])

    def impute(self, predict: Callable[[Floats], Floats]) -> Floats:
        """Apply a function of the shared features to every row."""
        return np.concatenate([predict(self.shared(rows)) for rows in self.blocks])

    def raw(self, features: Floats) -> Floats:
        """Return features in the user's units, a row for each patient, with no constant."""
        return features[1:].T * np.where(np.isfinite(self.scale), self.scale, 0) + self.center

    @cached_property
    def _first_block(self) -> Floats:
        return self._standardise(self.blocks[0])

    def _standardise(self, rows: slice) -> Floats:
        rule, adjust = (
            self.sample.rule[rows, int(self.sample.intercept) :],
            self.sample.adjust[rows],
        )
        features = np.empty((1 + len(self.center), len(rule)))
        features[0], features[1 : 1 + self.n_rule], features[1 + self.n_rule :] = (
            1,
            rule.T,
            adjust.T,
        )
        features[1:] -= self.center[:, None]
        features[1:] /= self.scale[:, None]
        np.nan_to_num(features[1 + self.n_rule :], copy=False)
        return features if self.limits is None else features.clip(*self.limits)
