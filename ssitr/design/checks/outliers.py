"""Finding a value, such as a code of 999, that stands far apart from the rest of its column."""

from collections.abc import Sequence

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.formula.expressions import variables
from ssitr.design.formula.roles import Roles
from ssitr.design.frames.levels import Coded
from ssitr.design.frames.table import Rows
from ssitr.errors import counted

TAIL = 20  # The distinct values from which the heaviness of a tail is estimated.
LEAST_RATIO = 4  # Of the two greatest distances from the middle.
LEAST_SPACING = 10  # Its logarithm, in units of what that tail leads one to expect.
USUAL_SPACING = 0.3  # What is expected of a column with too few values to tell.


def describe_outliers(roles: Roles, blocks: Sequence[Rows]) -> list[str]:
    """Return a note on each outlier of a covariate, a confounder, a surrogate or the outcome."""
    names = [*roles.rule.variables, *roles.adjust.variables, *roles.surrogates.variables]
    places = dict.fromkeys(variables(roles.outcome.expression), blocks[:1])
    notes = []
    for name, within in (places | dict.fromkeys(names, blocks)).items():
        values = _extremes(name, within)
        distinct = np.unique(values)
        for ordered in (distinct, distinct[::-1]) if len(distinct) > 2 else ():
            if _ends_in_outlier(ordered):
                rows = counted(np.sum(values == ordered[-1]), "row")
                notes.append(
                    f"{name!r} is {ordered[-1]:g} in {rows}, and its next value is "
                    f"{ordered[-2]:g}. If that is a slip or a code for missing, make it missing."
                )
    return notes


def _extremes(name: str, blocks: Sequence[Rows]) -> Floats:
    """Return a numeric column's labeled values, and any others that are as extreme."""
    parts = (rows.values(name) for rows in blocks if name in rows.table.names)
    labeled = next(parts)
    if isinstance(labeled, Coded) or not len(labeled := labeled[np.isfinite(labeled)]):
        return np.empty(0)
    low, high = labeled.min(), labeled.max()
    others = (x[(x <= low) | (x >= high)] for x in parts if not isinstance(x, Coded))
    values = np.concatenate([labeled, *others])
    return np.asarray(values[np.isfinite(values)])


def _ends_in_outlier(ordered: Floats) -> bool:
    """Compare the last log spacing with Hill's estimate from those before it."""
    middle = ordered[(len(ordered) - 3) // 2]
    distances = np.abs(ordered[(len(ordered) - 1) // 2 :][::-1][: TAIL + 1] - middle)
    spacings = -np.diff(np.log(distances)) * np.arange(1, len(distances))
    expected = spacings[1:].mean() if len(spacings) == TAIL else USUAL_SPACING
    return bool(spacings[0] > max(np.log(LEAST_RATIO), LEAST_SPACING * expected))
