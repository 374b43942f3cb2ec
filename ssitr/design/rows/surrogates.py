"""Which unlabeled rows have their surrogates used."""

import numpy as np
import pandas as pd

from ssitr.arrays import Bools
from ssitr.design.formula.evaluation import having
from ssitr.design.formula.roles import Roles
from ssitr.design.frames.levels import Coded
from ssitr.design.frames.table import Rows

LEAST_LACKING = 0.2
"""How common a lack of surrogates must be in labeled rows, as a share of its rate in the others."""

MOST_PER_LABEL = 100
"""Further rows would lower a variance by under 5%, even at a correlation of 0.9."""

_FEWEST_KEPT = 200_000


def has_surrogates(roles: Roles, rows: Rows, labeled: Rows, keep: bool) -> Bools:
    """Mark the rows that have any surrogate or, unless gaps are kept, all of them.

    To lack them may tell of the outcome. Such rows therefore count too, unless too few labeled
    rows lack them to stand for those.
    """
    if not set(roles.surrogates.variables) <= set(rows.table.names):
        return np.zeros(len(rows), bool)
    combine = np.any if keep else np.all
    own, known = (
        combine([having(*each, block) for each in roles.surrogates.expressions], axis=0)
        for block in (rows, labeled)
    )
    return np.asarray(own | (np.mean(~known) >= LEAST_LACKING * np.mean(~own)))


def thin_surrogate_rows(marked: Bools, roles: Roles, rows: Rows, n_labeled: int) -> Bools:
    """Thin very many marked rows, by a systematic sample that ignores the order of the rows."""
    count, room = int(marked.sum()), max(MOST_PER_LABEL * n_labeled, _FEWEST_KEPT)
    if count <= room:
        return marked
    keys = np.zeros(len(rows), np.uint64)
    for name in (*roles.rule.variables, *roles.surrogates.variables, roles.treatment.name):
        if name in rows.table.names:
            values = rows.values(name)
            numbers = values.codes if isinstance(values, Coded) else values
            keys = 31 * keys + pd.util.hash_array(numbers)
    ordered, kept = np.flatnonzero(marked)[np.argsort(keys[marked])], np.zeros_like(marked)
    kept[ordered[np.arange(room) * count // room]] = True
    return kept
