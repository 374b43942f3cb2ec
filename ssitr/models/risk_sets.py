"""Risk sets that rows may enter late."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.models.builtin.hazard import RiskSets


def risk_sets(
    entry: Floats | None, time: Floats, event: Bools, outlasts: Bools, arm: Ints, weights: Floats
) -> RiskSets:
    """Return `RiskSets.of` the rows, each of which is at risk only after any `entry`."""
    sets = RiskSets.of(time, event, outlasts, arm, weights)
    if entry is None:
        return sets
    entered = np.ravel_multi_index((arm, sets.times.searchsorted(entry, "right")), sets.shape)
    return _Delayed(**vars(sets), entered=entered)


@dataclass(frozen=True, eq=False)
class _Delayed(RiskSets):
    """`entered` is each row's cell at its entry."""

    entered: Ints

    def exposure(self, cumulative: Floats) -> Floats:
        return np.asarray(super().exposure(cumulative) - cumulative.flat[self.entered])

    def _staying(self, values: Floats) -> Floats:
        """Leave out the rows that are yet to enter.

        While there are any, survival is known to be positive. A risk set that empties then, as
        it may without a fold, is taken to keep one row.
        """
        entering = np.bincount(self.entered, values, np.prod(self.shape)).reshape(self.shape)
        waiting = entering[:, ::-1].cumsum(axis=1)[:, ::-1]
        least = values.min() * (waiting > 0)
        return np.asarray(np.maximum(super()._staying(values) - waiting, least))
