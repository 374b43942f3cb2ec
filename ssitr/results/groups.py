"""Names for groups of arms."""

from collections.abc import Sequence

import numpy as np

from ssitr.arrays import Ints
from ssitr.design.frames.levels import Level

_LONGEST_NAME = 36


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


def _joined(names: list[str], groups: Ints) -> tuple[str, ...]:
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    return tuple(" / ".join(names[arm] for arm in arms) for arms in members)
