"""What makes an outcome a censored time, and what is estimated of it."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints, take_rows

MOST_SURVIVING, MOST_UNKNOWN = 0.1, 0.01
"""The share that may outlive their follow-up, and of the estimand's range that this leaves open."""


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

    def ends_early(self, times: Floats, rows: Bools) -> bool:
        """Say whether some rows' follow-up ends before the horizon, with many still surviving."""
        times, event = times[rows], self.event[rows]
        if (unseen := 1 - times.max(initial=0) / self.horizon) <= 0:
            return False
        in_order = event[np.lexsort((~event, times))]
        surviving = np.prod(1 - in_order / np.arange(len(times), 0, -1))  # By Kaplan-Meier.
        unknown = surviving * (unseen if self.estimand == "rmst" else 1)
        return bool(surviving > MOST_SURVIVING or unknown > MOST_UNKNOWN)

    @property
    def span(self) -> float:
        """The range of the estimand, from 0."""
        return self.horizon if self.estimand == "rmst" else 1.0

    @property
    def lower_is_better(self) -> bool:
        """Whether less of the estimand is better, unless the user says otherwise."""
        return False

    def describe(self) -> str:
        """Say what is estimated."""
        name = "mean survival time up to" if self.estimand == "rmst" else "chance of passing"
        return f"{name} {self.horizon:g}"

    def of_other_causes(self) -> "Censoring | None":
        """Return the same estimand of the competing events together, if there are any."""
        return None

    def take(self, rows: Ints) -> "Censoring":
        """Return that of these rows, whose positions must not decrease."""
        return replace(self, event=take_rows(self.event, rows))
