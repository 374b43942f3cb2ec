"""The arrays that numerical code works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats, Ints, membership
from ssitr.runtime.lazy import cached_property

_BY_ROW = (
    "rule", "adjust", "outcome", "arm", "weights", "cluster", "propensity", "surcharge",
    "row_prices", "surrogates", "means", "supported", "possible",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Censoring:
    """What makes an outcome a right-censored time.

    Attributes
    ----------
    event : ndarray of shape (labeled,)
        Whether each time ended in the event, and not in censoring.
    horizon : float
        The time up to which survival is measured.
    estimand : {"rmst", "survival"}
        The restricted mean survival time, or the chance of passing the horizon.
    """

    event: Bools
    horizon: float
    estimand: str


@dataclass(frozen=True, eq=False)
class Sample:
    """Every usable row of an analysis, the labeled ones first.

    With surrogates, the unlabeled rows that have a treatment, the confounders and a surrogate
    come next. Those and the labeled rows are the leading rows.

    Attributes
    ----------
    rule : ndarray of shape (rows, p)
        The columns that the rule may use, finite and C-ordered.
    intercept : bool
        Whether the first column of `rule` is the constant 1.
    adjust : ndarray of shape (rows, q)
        Confounders, with no constant. A row is all NaN where an unlabeled row lacks them.
    outcome : ndarray of shape (labeled,)
        In the user's units and direction. With `censoring`, the observed times.
    arm : ndarray of shape (rows,)
        Codes from 0, or -1 where an unlabeled row has no treatment. Of two arms, 1 is treated.
    cost : ndarray of shape (arms,)
        The price of each arm, in the outcome's units; the mean, where `row_prices` vary.
    sign : float
        1 where a higher outcome is better, and -1 where a lower one is.
    weights : ndarray of shape (rows,)
        Positive sampling weights of mean 1.
    cluster : ndarray of shape (rows,), or None
        Cluster codes from 0.
    propensity : ndarray of shape (leading, arms), or None
        Each arm's probability, where the user gave it.
    surcharge : ndarray of shape (leading,), or None
        What each row paid beyond its arm's price, where an arm is a group of several.
    row_prices : ndarray of shape (rows, arms), or None
        The prices, where they differ between rows. Read them through `prices`.
    censoring : Censoring or None
        The events, where the outcome is a censored time.
    surrogates : ndarray of shape (leading, s), or None
        Finite columns that were measured after treatment, with no constant.
    means : ndarray of shape (rows, arms), or None
        The user's predictions of the mean outcome, in its units and direction, before cost.
    bounds : tuple of float, or None
        The range of the mean outcome, where an endpoint's pseudo-outcomes may leave it.
    supported : ndarray of shape (rows,), or None
        The rows for which every arm is possible, where there are others.
    possible : ndarray of shape (rows, arms), or None
        In that case, which arms those are.
    indicators : tuple of int
        Which covariates mark gaps, counting the rule's after any intercept, then the confounders.
    """

    rule: Floats
    intercept: bool
    adjust: Floats
    outcome: Floats
    arm: Ints
    cost: Floats
    sign: float
    weights: Floats
    cluster: Ints | None = None
    propensity: Floats | None = None
    surcharge: Floats | None = None
    row_prices: Floats | None = None
    censoring: Censoring | None = None
    surrogates: Floats | None = None
    means: Floats | None = None
    bounds: tuple[float, float] | None = None
    supported: Bools | None = None
    possible: Bools | None = None
    indicators: tuple[int, ...] = ()

    @property
    def n_rows(self) -> int:
        """The number of rows, labeled or not."""
        return len(self.arm)

    @property
    def n_labeled(self) -> int:
        """The number of rows that have an outcome."""
        return len(self.outcome)

    @property
    def n_leading(self) -> int:
        """The number of rows that have an outcome or the surrogates."""
        return len(self.outcome if self.surrogates is None else self.surrogates)

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return len(self.cost)

    @cached_property
    def n_units(self) -> int:
        """The number of independent units that have an outcome: rows, or else clusters."""
        n = self.n_labeled
        return n if self.cluster is None else len(np.unique(self.cluster[:n]))

    @property
    def target_weights(self) -> Floats:
        """The weights in estimates, which are negligible on rows that are not `supported`."""
        return self.weights if self.supported is None else self.weights * (self.supported + 1e-12)

    @property
    def prices(self) -> Floats:
        """The price of each arm for each row."""
        prices = self.cost if self.row_prices is None else self.row_prices
        return np.broadcast_to(prices, (self.n_rows, self.n_arms))

    @cached_property
    def reward(self) -> Floats:
        """The outcome turned so that higher is better, less the cost of the arm received."""
        return self.sign * self.outcome - self.paid

    @property
    def paid(self) -> Floats:
        """What the treatment of each labeled row cost."""
        return self._paid(self.n_labeled)

    def _paid(self, n: int) -> Floats:
        paid = self.prices[np.arange(n), self.arm[:n]]
        return paid if self.surcharge is None else paid + self.surcharge[:n]

    def clusters_of(self, rows: slice | Bools) -> Ints | None:
        """Return the clusters of some rows, if there are clusters."""
        return None if self.cluster is None else self.cluster[rows]

    def group_shares(self, groups: Ints) -> Floats:
        """Return each arm's weighted share of each group's labeled rows, as (groups, arms)."""
        n = self.n_labeled
        rows = membership(groups).T * np.bincount(self.arm[:n], self.weights[:n], self.n_arms)
        return np.asarray(rows / rows.sum(axis=1, keepdims=True))

    def grouped(self, groups: Ints) -> "Sample":
        """Return the sample in which each group is one arm, and each row keeps its reward."""
        members, shares = membership(groups), self.group_shares(groups).T
        propensity = None
        if self.propensity is not None:
            propensity = self.propensity @ members
        if members.shape[1] == 1:
            propensity = np.ones((self.n_leading, 1))
        grouped = replace(
            self,
            arm=np.where(self.arm < 0, -1, groups[self.arm]),
            cost=self.cost @ shares,
            surcharge=None,
            propensity=propensity,
            row_prices=None if self.row_prices is None else self.row_prices @ shares,
            means=None if self.means is None else self.means @ shares,
            possible=None if self.possible is None else self.possible @ members > 0,
        )
        return replace(
            grouped, surcharge=self._paid(self.n_leading) - grouped._paid(self.n_leading)
        )

    def reweighted(self, multipliers: Floats) -> "Sample":
        """Return the sample under perturbed weights."""
        weights = self.weights * multipliers
        return replace(self, weights=weights / weights.mean())

    def labeled_only(self) -> "Sample":
        """Return the sample without its unlabeled rows."""
        return self.take(np.arange(self.n_labeled))

    def take(self, rows: Ints) -> "Sample":
        """Return the sample of these rows, whose positions must not decrease."""
        censoring = self.censoring and replace(
            self.censoring, event=take_rows(self.censoring.event, rows)
        )
        arrays = {name: take_rows(getattr(self, name), rows) for name in _BY_ROW}
        return replace(self, censoring=censoring, **arrays)


def take_rows(values: Any, rows: Ints) -> Any:
    """Return those of the increasing `rows` that an array covers; None stays None."""
    return None if values is None else values[rows[: np.searchsorted(rows, len(values))]]
