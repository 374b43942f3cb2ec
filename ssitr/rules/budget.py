"""A limit on the share of rows that get any arm but the first."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.errors import SsitrError
from ssitr.scores.scores import Training

_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Budget:
    """The greatest `share` that may be treated, of rows under these `weights`.

    Where some rows leave no choice, `share` is that of the others, and `of_all` as it was stated.
    """

    share: float
    weights: Floats
    of_all: float | None = None

    @classmethod
    def of(cls, share: float, weights: Floats, allowed: Bools, reference: int = 0) -> "Budget":
        """Return what a `share` of all rows leaves for those that may be treated or not."""
        if allowed.all():
            return cls(share, weights)
        always = ~allowed[:, reference]
        free = ~always & (allowed.sum(axis=1) > 1)
        spent, room = np.average([always, free], axis=1, weights=weights)
        if spent >= share:
            raise SsitrError(
                f"The `budget` is {share:g}, but {spent:.1%} of the rows lie where nobody went "
                "untreated, and nothing shows what would happen to them. Raise the budget, or "
                "leave those rows out."
            )
        return cls((share - spent) / (room or 1.0), weights * free, share)

    @property
    def stated(self) -> float:
        """The greatest share of all rows."""
        return self.of_all or self.share

    def used(self, choice: Ints | Bools) -> float:
        """Return the share of the leading rows that these choices treat."""
        weights = self.weights[: len(choice)]
        return float(weights @ (choice > 0) / (weights.sum() or 1.0))

    def cutoff(self, index: Floats) -> float:
        """Return a cut-off that lets in as many of the highest `index` as the budget allows.

        It lies midway between two values, and never parts values that differ only by rounding.

        Examples
        --------
        >>> Budget(0.5, np.ones(4)).cutoff(np.array([1.0, 2.0, 2.0, 3.0]))
        2.5
        """
        order = np.argsort(-index)
        ordered, totals = index[order], self.weights[order].cumsum()
        size = float(np.abs(index).max()) or 1.0
        allowed = (totals[:-1] / totals[-1] <= self.share) & (-np.diff(ordered) > _TIE * size)
        if not allowed.any():
            return float(ordered[0] + size)
        last = np.flatnonzero(allowed)[-1]
        return float(ordered[last : last + 2].mean())


def priced(training: Training, price: float) -> Training:
    """Return the training when every action but the first costs `price` more."""
    scores = training.scores
    scores = replace(scores, imputed=scores.imputed - price * (np.arange(scores.n_arms) > 0))
    return replace(training, scores=scores, contrasts=training.contrasts - price)
