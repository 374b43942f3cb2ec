"""The column by which a table names its population, wherever that is not all rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssitr.arrays import Floats, Ints
from ssitr.design.positivity import ALL_ROWS, Positivity
from ssitr.errors import listing

_AIMS = {
    "treated": "the treated",
    "control": "the controls",
    "overlap": "the overlap population",
    "unlabeled": "the unlabeled rows",
}


class Population(NamedTuple):
    """The population that the user asked for, and what the data cannot reach of it."""

    aim: str
    positivity: Positivity | None

    def name(self, *sets_of_arms: Iterable[int]) -> str:
        """Name its rows that could get an arm of each set."""
        reached = self.positivity.population(*sets_of_arms) if self.positivity else ALL_ROWS
        if self.aim not in _AIMS:
            return reached
        return _AIMS[self.aim] + f" among {reached}" * (reached != ALL_ROWS)

    def of_effects(self, contrasts: Floats) -> list[str]:
        """Name the rows that could get both sides of each contrast of arms."""
        return [self.name(np.flatnonzero(c > 0), np.flatnonzero(c < 0)) for c in contrasts]

    def of_values(
        self, frame: pd.DataFrame, groups: Ints, whole: str | None = None
    ) -> pd.DataFrame:
        """Name the `whole` population of a table of values, and who gets each group "for all"."""
        names = [whole or self.name()] * len(frame)
        for group in range(groups.max() + 1):
            if (given := self.name(np.flatnonzero(groups == group))) != self.name():
                names[2 + group] += f"; given to {given}, and the others follow the rule"
        return name_populations(frame, names)


def name_populations(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Add the column ``population``, unless every row of the table is of all rows."""
    return frame if set(names) == {ALL_ROWS} else frame.assign(population=list(names))


def describe_populations(frame: pd.DataFrame) -> str:
    """Return a line of a summary for each population of a table that is not all rows."""
    if "population" not in frame:
        return ""
    rows = frame.index.groupby(frame["population"])
    return "".join(
        f"\nPopulation of {listing(map(str, labels))}: {name}."
        for name, labels in rows.items()
        if name != ALL_ROWS
    )
