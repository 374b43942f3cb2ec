"""Names for groups of arms, and what summaries say about them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Ints
from ssitr.design.frames.levels import Level
from ssitr.results.render.summary import Section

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


def group_labels(arms: Sequence[Level], groups: Ints) -> tuple[Level, ...]:
    """Name each group by its arms, or by a number if that is long; unfused arms stay as given.

    Examples
    --------
    >>> group_labels(["ZDV", "ddI", "ZDV+ddI"], np.array([0, 1, 1]))
    ('ZDV', 'ddI / ZDV+ddI')
    >>> group_labels(range(37), np.minimum(range(37), 1))
    ('0', 'group 2 (36 arms)')
    """
    if groups.max() + 1 == len(arms):
        return tuple(arms)
    named = enumerate(zip(member_lists(arms, groups), np.bincount(groups), strict=True), 1)
    return tuple(
        f"group {at} ({size} arms)" if size > 1 and len(label) > _LONGEST_NAME else label
        for at, (label, size) in named
    )


def member_lists(arms: Sequence[Level], groups: Ints) -> tuple[str, ...]:
    """List each group's arms, quoting them where the names could be confused."""
    lists = _joined([str(arm) for arm in arms], groups)
    return lists if len(set(lists)) == len(lists) else _joined(list(map(repr, arms)), groups)


def groups_section(
    arms: Sequence[Level], labels: Sequence[Level], groups: Ints, sizes: Ints
) -> Section:
    """List each group's arms and labeled rows, and say what a group means."""
    table = pd.DataFrame(
        {"rows": np.bincount(groups, sizes).astype(int), "arms": member_lists(arms, groups)},
        index=pd.Index(list(map(str, labels)), name="group"),
    )
    if len(labels) == len(arms):
        return Section("Groups", "No two arms fused.", table)
    return Section("Groups", RECOMMENDING_A_GROUP if len(labels) > 1 else "", table)


def _joined(names: list[str], groups: Ints) -> tuple[str, ...]:
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    return tuple(" / ".join(names[arm] for arm in arms) for arms in members)
