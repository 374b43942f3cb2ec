"""Doubly robust scores: all that rules and reports know of the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats, Ints, membership
from ssitr.design.sample import take_rows
from ssitr.models.labeling import label_weights
from ssitr.runtime.lazy import cached_property
from ssitr.scores.resampling import independent_units

_BY_ARM = ("imputed", "prices", "means", "propensity", "received")
_MEASURED = ("measured", "measured_chance")
_BY_ROW = (
    *_BY_ARM,
    "reward",
    "recorded",
    "leverage",
    "chance",
    "arm",
    "weights",
    "cluster",
    *_MEASURED,
)
GREATEST_LEVERAGE = 0.75


@dataclass(frozen=True, eq=False)
class Scores:
    """What each arm would have given each row, as rewards: higher is better, and cost is taken off.

    The labeled rows come first. A column may also stand for a group of arms, or for a rule.

    Attributes
    ----------
    imputed : ndarray of shape (rows, arms)
        The outcome model's predictions, from the covariates that all rows have.
    prices : ndarray of shape (rows, arms)
    means, propensity, received : ndarray of shape (labeled, arms)
        The predictions from all covariates; the chance of each arm, after clipping; and whether
        the row had it.
    reward, leverage, chance : ndarray of shape (labeled,)
        What the row got; its weight in its own prediction, which is 0 if it was held out; and
        its chance of having been labeled.
    recorded : ndarray of shape (measured,)
        The known outcomes' rewards before any model, which tell whether two analyses share them.
    arm, weights, cluster : ndarray of shape (rows,)
        As in the `Sample`.
    sign : float
        A reward times this is in the outcome's direction.
    limits : tuple of float
        The range of a mean reward, before cost.
    shrunk : bool
        Whether the predictions are posterior means, whose differences can be taken as they are.
    measured, measured_chance : ndarray of shape (measured,), or None
        With surrogates, every row that has them counts as labeled. These are the rewards of the
        first rows, whose outcomes are known, and their chances among the labeled rows.
    """

    imputed: Floats
    prices: Floats
    means: Floats
    propensity: Floats
    received: Bools
    reward: Floats
    recorded: Floats
    leverage: Floats
    chance: Floats
    arm: Ints
    weights: Floats
    cluster: Ints | None
    sign: float
    limits: tuple[float, float]
    shrunk: bool
    measured: Floats | None = None
    measured_chance: Floats | None = None

    @property
    def n_labeled(self) -> int:
        """The number of rows that have a reward."""
        return len(self.reward)

    @property
    def n_measured(self) -> int:
        """The number of rows whose outcome is known, and not imputed from surrogates."""
        return len(self.recorded)

    @property
    def measured_share(self) -> float:
        """The share of the labeled rows whose outcome is known."""
        return self.n_measured / max(self.n_labeled, 1)

    @property
    def n_rows(self) -> int:
        """The number of rows, labeled or not."""
        return len(self.weights)

    @property
    def n_arms(self) -> int:
        """The number of columns."""
        return int(self.imputed.shape[1])

    @property
    def units(self) -> Ints:
        """Each row's independent unit."""
        return independent_units(self.cluster, self.n_rows)

    @cached_property
    def freedom(self) -> float:
        """One less than the number of independent units whose outcome is known."""
        n = self.n_measured
        return (n if self.cluster is None else len(np.unique(self.cluster[:n]))) - 1.0

    @cached_property
    def unit(self) -> float:
        """A typical size of rewards, in which their squares neither overflow nor vanish."""
        return float(np.abs(self.reward).mean()) or 1.0

    @cached_property
    def shares(self) -> Floats:
        """All rows' sampling weights, which sum to 1."""
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def label_weights(self) -> Floats:
        """Sampling weights over the chance of being labeled; they sum to 1."""
        return label_weights(self.chance, self.weights[: self.n_labeled])

    @cached_property
    def inverse(self) -> Floats:
        """One over the propensity of the arm received, and 0 for the others."""
        return np.asarray(self.received / self.propensity)

    @property
    def unsupported(self) -> Bools:
        """Mark each propensity that is below that of every row that had the arm."""
        least = self.propensity.min(axis=0, where=self.received, initial=np.inf)
        return np.asarray(self.propensity < least * (1 - 1e-9))

    @property
    def variance_weights(self) -> Floats:
        """`inverse` and `unsupported`, stacked, since an estimate combines both as its scores."""
        return np.array([self.inverse, self.unsupported])

    @cached_property
    def residuals(self) -> Floats:
        """The reward less each arm's mean, as if the row had been left out of the fit."""
        kept = 1 - np.minimum(self.leverage, GREATEST_LEVERAGE)
        return np.asarray((self.reward[:, None] - self.means) / kept[:, None])

    @cached_property
    def scaled_residuals(self) -> Floats:
        """Each labeled row's residual in the arm that it received, in multiples of `unit`."""
        return np.asarray((self.residuals * self.received).sum(axis=1) / self.unit)

    @cached_property
    def labeled(self) -> Floats:
        """The AIPW scores, of shape (labeled, arms)."""
        return self.means + self.inverse * self.residuals

    @property
    def corrections(self) -> Floats:
        """What the AIPW scores say that the imputations miss."""
        return self.labeled - self.imputed[: self.n_labeled]

    def rewards(self, correction: float = 1.0) -> Floats:
        """Return rewards for all rows, whose total under any rule estimates its value."""
        rewards: Floats = self.imputed * self.shares[:, None]
        rewards[: self.n_labeled] += correction * self.corrections * self.label_weights[:, None]
        return rewards

    def unit_totals(self, values: Floats) -> Floats:
        """Sum values of the leading rows, along the last axis, within independent units."""
        if self.cluster is None:
            return values
        cluster, count = self.cluster[: values.shape[-1]], self.cluster.max() + 1
        return np.apply_along_axis(lambda row: np.bincount(cluster, row, count), -1, values)

    def take(self, rows: Ints) -> "Scores":
        """Return the scores of these rows, whose positions must not decrease."""
        return replace(self, **{name: take_rows(getattr(self, name), rows) for name in _BY_ROW})

    def without_surrogates(self) -> "Scores":
        """Return the scores in which only rows whose outcome is known are labeled."""
        if self.measured is None or self.measured_chance is None:
            return self
        n = self.n_measured
        return replace(
            self,
            means=self.means[:n],
            propensity=self.propensity[:n],
            received=self.received[:n],
            reward=self.measured,
            leverage=self.leverage[:n],
            chance=self.chance[:n] * self.measured_chance,
            measured=None,
            measured_chance=None,
        )

    def grouped(self, groups: Ints) -> "Scores":
        """Return the scores of groups, each of which leaves the choice among its arms as it is."""
        if np.array_equal(groups, np.arange(self.n_arms)):
            return self
        members = membership(groups)
        shares = members * (self.label_weights @ self.propensity)[:, None]
        shares /= shares.sum(axis=0)
        propensity = self.propensity @ members
        return replace(
            self,
            imputed=self.imputed @ shares,
            prices=self.prices @ shares,
            means=(self.means * self.propensity) @ members / propensity,
            propensity=propensity,
            received=self.received @ members > 0,
            arm=np.where(self.arm < 0, -1, groups[self.arm]),
        )

    def following(self, choice: Ints | int) -> "Scores":
        """Return the one column of a rule that gives each row, or all rows, this arm."""

        def chosen(values: Any) -> Any:
            if isinstance(choice, int):
                return values[:, choice, None]
            return np.take_along_axis(values, choice[: len(values), None], axis=1)

        return replace(self, **{name: chosen(getattr(self, name)) for name in _BY_ARM})

    def as_observed(self) -> "Scores":
        """Return the one column of treatment as it is assigned now."""
        if (self.arm >= 0).all():
            assigned = self.following(self.arm)
        else:
            assigned = self.grouped(np.zeros(self.n_arms, np.intp))
        everyone = np.ones((self.n_labeled, 1))
        return replace(assigned, propensity=everyone, received=everyone > 0, arm=self.arm)

    @staticmethod
    def joined(parts: Sequence["Scores"], rows: Sequence[Ints]) -> "Scores":
        """Return the scores of all rows, from those of disjoint sets of them."""

        def gathered(name: str) -> Any:
            pieces = [getattr(part, name) for part in parts]
            if pieces[0] is None:
                return None
            whole = np.empty((sum(map(len, pieces)), *pieces[0].shape[1:]), pieces[0].dtype)
            for piece, at in zip(pieces, rows, strict=True):
                whole[at[: len(piece)]] = piece
            return whole

        low, high = zip(*(part.limits for part in parts), strict=True)
        arrays = {name: gathered(name) for name in _BY_ROW}
        return replace(parts[0], limits=(min(low), max(high)), **arrays)
