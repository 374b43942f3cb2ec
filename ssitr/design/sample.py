"""The arrays that numerical code works on."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.runtime.lazy import cached_property


@dataclass(frozen=True, eq=False)
class Sample:
    """Every usable row of an analysis, the labeled ones first.

    Attributes
    ----------
    rule : ndarray of shape (rows, p)
        The columns that the rule may use, finite and C-ordered.
    intercept : bool
        Whether the first column of `rule` is the constant 1.
    adjust : ndarray of shape (rows, q)
        Confounders, with no constant. A row is all NaN where an unlabeled row lacks them.
    outcome : ndarray of shape (labeled,)
        In the user's units and direction.
    arm : ndarray of shape (rows,)
        Codes from 0, or -1 where an unlabeled row has no treatment. Of two arms, 1 is treated.
    cost : ndarray of shape (arms,)
        The price of each arm, in the outcome's units.
    sign : float
        1 where a higher outcome is better, and -1 where a lower one is.
    weights : ndarray of shape (rows,)
        Positive sampling weights of mean 1.
    cluster : ndarray of shape (rows,), or None
        Cluster codes from 0.
    propensity : ndarray of shape (labeled, arms), or None
        Each arm's probability, where the user gave it.
    surcharge : ndarray of shape (labeled,), or None
        What each row paid beyond its arm's `cost`, where an arm is a group of several.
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

    @property
    def n_rows(self) -> int:
        """The number of rows, labeled or not."""
        return len(self.arm)

    @property
    def n_labeled(self) -> int:
        """The number of rows that have an outcome."""
        return len(self.outcome)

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
    def freedom(self) -> float:
        """The degrees of freedom of intervals."""
        return self.n_units - 1.0

    @property
    def prices(self) -> Floats:
        """The price of each arm for each row."""
        return np.broadcast_to(self.cost, (self.n_rows, self.n_arms))

    @cached_property
    def reward(self) -> Floats:
        """The outcome turned so that higher is better, less the cost of the arm received."""
        reward = self.sign * self.outcome - self.cost[self.arm[: self.n_labeled]]
        return reward if self.surcharge is None else reward - self.surcharge

    def cluster_totals(self, values: Floats) -> Floats:
        """Sum values of the leading rows, along the last axis, within independent units."""
        if self.cluster is None:
            return values
        cluster = self.cluster[: values.shape[-1]]
        return np.apply_along_axis(lambda row: np.bincount(cluster, row), -1, values)

    def grouped(self, groups: Ints) -> "Sample":
        """Return the sample in which each group is one arm, and each row keeps its reward."""
        members, arm = np.eye(groups.max() + 1)[groups], self.arm[: self.n_labeled]
        shares = members * np.bincount(arm, minlength=self.n_arms)[:, None]
        cost = self.cost @ (shares / shares.sum(axis=0))
        propensity = None if self.propensity is None else self.propensity @ members
        return replace(
            self,
            arm=np.where(self.arm < 0, -1, groups[self.arm]),
            cost=cost,
            surcharge=(self.cost - cost[groups])[arm],
            propensity=propensity if len(cost) > 1 else np.ones((len(arm), 1)),
        )

    def labeled_only(self) -> "Sample":
        """Return the sample without its unlabeled rows."""
        return self.take(np.arange(self.n_labeled))

    def take(self, rows: Ints) -> "Sample":
        """Return the sample of these rows, whose positions must not decrease."""
        labeled = rows[: np.searchsorted(rows, self.n_labeled)]
        return replace(
            self,
            rule=self.rule[rows],
            adjust=self.adjust[rows],
            outcome=self.outcome[labeled],
            arm=self.arm[rows],
            weights=self.weights[rows],
            cluster=None if self.cluster is None else self.cluster[rows],
            propensity=None if self.propensity is None else self.propensity[labeled],
            surcharge=None if self.surcharge is None else self.surcharge[labeled],
        )
