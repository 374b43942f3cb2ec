"""Names for groups of arms, and what summaries say about them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Ints
from ssitr.design.frames.levels import Level
from ssitr.results.summary import Section

_LONGEST_NAME = 36

RECOMMENDING_A_GROUP = (
    "To recommend a group is to leave the choice among its arms as it is made now for such "
    "patients. Arms share a group because the data do not show a difference between them, which "
    "is not proof that there is none."
)
ALL_FUSED = (
    "All arms fused: these data cannot tell them apart. That is not proof that they are alike, "
    "since a real difference may be too small to find among this many arms at this sample size."
)


def group_labels(arms: Sequence[Level], groups: Ints) -> tuple[str, ...]:
    """Name each group by its arms, quoting them where the names could be confused.

    Examples
    --------
    >>> group_labels(["ZDV", "ddI", "ZDV+ddI"], np.array([0, 1, 1]))
    ('ZDV', 'ddI / ZDV+ddI')
    """
    names = [str(arm) for arm in arms]
    labels = _joined(names, groups)
    return labels if len(set(labels)) == len(labels) else _joined(list(map(repr, arms)), groups)


def short_labels(labels: Sequence[Level], groups: Ints) -> list[str]:
    """Return the labels, with a number in place of each group's that is too long for a table."""
    named = enumerate(zip(map(str, labels), np.bincount(groups), strict=True), 1)
    return [
        f"group {at} ({size} arms)" if size > 1 and len(label) > _LONGEST_NAME else label
        for at, (label, size) in named
    ]


def groups_section(
    arms: Sequence[Level], labels: Sequence[Level], groups: Ints, sizes: Ints
) -> Section:
    """List each group's arms and labeled rows, and say what a group means."""
    table = pd.DataFrame(
        {"rows": np.bincount(groups, sizes).astype(int), "arms": group_labels(arms, groups)},
        index=pd.Index(short_labels(labels, groups), name="group"),
    )
    if len(labels) == len(arms):
        return Section("Groups", "No two arms fused.", table)
    return Section("Groups", RECOMMENDING_A_GROUP if len(labels) > 1 else "", table)


def _joined(names: list[str], groups: Ints) -> tuple[str, ...]:
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    return tuple(" / ".join(names[arm] for arm in arms) for arms in members)
