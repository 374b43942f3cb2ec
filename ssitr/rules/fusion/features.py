"""The covariates of the nuisance models: standardised, and served in blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.design.sample import Sample
from ssitr.rules.fusion.least_squares import least_squares
from ssitr.runtime.blocks import by_block
from ssitr.runtime.lazy import cached_property

_HELD_ROWS = 1 << 16
_HELD_PER_LABELED_ROW = 7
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

    @property
    def is_held(self) -> bool:
        """Whether all rows' features are kept, which is so unless the pool is large."""
        return self.sample.n_rows <= max(_HELD_ROWS, _HELD_PER_LABELED_ROW * self.sample.n_labeled)

    @cached_property
    def labeled(self) -> Floats:
        """The features of the labeled rows."""
        return by_block(self._standardise, self.sample.n_labeled)

    @cached_property
    def complete(self) -> Bools:
        """Which rows have a treatment and the confounders."""
        return np.asarray((self.sample.arm >= 0) & ~np.isnan(self.sample.adjust[:, :1]).any(axis=1))

    @cached_property
    def complete_weights(self) -> Floats:
        """The weights of `complete` rows and 0 for others, as far as the last complete row."""
        stop = self.sample.n_rows - int(self.complete[::-1].argmax())
        return self.sample.weights[:stop] * self.complete[:stop]

    def observed(self, rows: slice) -> Floats:
        """Return the features of some rows, with 0 for absent confounders."""
        return self._held[:, rows] if self.is_held else self._standardise(rows)

    def shared(self, rows: slice) -> Floats:
        """Return the features of some rows, as far as every row has them."""
        return self.fill(self.observed(rows))

    def fill(self, features: Floats) -> Floats:
        """Turn observed features into shared ones."""
        if self.regression is None:
            return features
        rule = features[: 1 + self.n_rule]
        return np.vstack([rule, self.regression @ rule])

    def impute(self, predict: Callable[[Floats], Floats]) -> Floats:
        """Apply a function of the shared features to every row."""
        return by_block(lambda rows: predict(self.shared(rows)).T, self.sample.n_rows).T

    def raw(self, features: Floats) -> Floats:
        """Return features in the user's units, a row for each patient, with no constant."""
        return features[1:].T * np.where(np.isfinite(self.scale), self.scale, 0) + self.center

    @cached_property
    def _held(self) -> Floats:
        return by_block(self._standardise, self.sample.n_rows)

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
