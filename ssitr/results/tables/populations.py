"""The column by which a table names its population, wherever that is not all rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Floats, Ints
from ssitr.design.positivity import ALL_ROWS, Positivity
from ssitr.errors import listing


def effect_populations(positivity: Positivity | None, contrasts: Floats) -> list[str]:
    """Name the rows that could get both sides of each contrast of arms."""
    if positivity is None:
        return [ALL_ROWS] * len(contrasts)
    return [positivity.population(np.flatnonzero(c > 0), np.flatnonzero(c < 0)) for c in contrasts]


def name_populations(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Add the column ``population``, unless every row of the table is of all rows."""
    return frame if set(names) == {ALL_ROWS} else frame.assign(population=list(names))


def name_value_populations(
    frame: pd.DataFrame, positivity: Positivity | None, groups: Ints, whole: str | None = None
) -> pd.DataFrame:
    """Name the `whole` population of a table of values, and who gets each group "for all"."""
    if positivity is None:
        return frame
    everyone = positivity.population()
    names = [whole or everyone] * len(frame)
    for group in range(groups.max() + 1):
        if (given := positivity.population(np.flatnonzero(groups == group))) != everyone:
            names[2 + group] += f"; given to {given}, and the others follow the rule"
    return name_populations(frame, names)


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
