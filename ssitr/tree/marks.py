"""Branch and bound over the cuts of one feature.

A *mark* is a cut that has been tried. Every cut between neighbouring marks a and b has all of
a's left rows on its left and all of b's right rows on its right, so it costs at least
``left(a) + right(b)``. Gaps in which that floor could beat the best tree get more marks.

A smallest leaf size breaks this argument, since added rows can make a better tree legal. So a
mark's floors are found with `min_leaf` lowered by the most rows that the gap could add.
"""

import numpy as np

from ssitr.arrays import Ints
from ssitr.jit import kernel
from ssitr.tree.costs import NEVER, SPLIT_COST
from ssitr.tree.node import Node

CUT, LEFT_FLOOR, RIGHT_FLOOR = 0, 1, 2
UNTRIED = -1
_SPARE_MARKS = 1.3


@kernel
def end_marks(node: Node, feature: int, min_leaf: int) -> Ints:
    """Return two marks, just outside the cuts that leave `min_leaf` on both sides."""
    marks = np.zeros((2, 3), np.int64)
    order, n_rows = node.order[feature], len(node.origin)
    low, high, below, above = 0, n_rows - 1, node.counted[order[0]] + 0, 0
    while below < min_leaf and low < n_rows - 1:
        low += 1
        below += node.counted[order[low]]
    while above + node.counted[order[high]] < min_leaf and high > 0:
        above += node.counted[order[high]]
        high -= 1
    marks[0, CUT] = node.rank[feature, order[low]]
    marks[1, CUT] = node.rank[feature, order[high]] + 1
    return marks


@kernel
def subdivide(marks: Ints, feature: int, best: tuple[int, int, int], most_parts: int) -> Ints:
    """Add untried marks to each gap that could beat `best`, a cost, feature and cut."""
    parts = np.empty(len(marks), np.int64)
    n_marks = 1
    for gap in range(len(marks) - 1):
        parts[gap] = _parts(marks, gap, feature, best, most_parts)
        n_marks += parts[gap]
    finer = np.empty((n_marks, 3), np.int64)
    new = 0
    for gap in range(len(marks)):
        for column in range(3):
            finer[new, column] = marks[gap, column]
        new += 1
        for part in range(1, parts[gap] if gap < len(marks) - 1 else 0):
            width = marks[gap + 1, CUT] - marks[gap, CUT]
            finer[new, CUT] = marks[gap, CUT] + width * part // parts[gap]
            finer[new, LEFT_FLOOR] = finer[new, RIGHT_FLOOR] = UNTRIED
            new += 1
    return finer


@kernel
def relaxed_sizes(
    node: Node, feature: int, marks: Ints, mark: int, min_leaf: int
) -> tuple[int, int]:
    """Return the leaf sizes under which a mark's two floors hold in the gaps beside it."""
    below, cut = node.rows_below[feature], marks[mark, CUT]
    gained_left = int(below[marks[mark + 1, CUT] - 1]) - int(below[cut])
    gained_right = int(below[cut]) - int(below[marks[mark - 1, CUT] + 1])
    return max(min_leaf - gained_left, 0), max(min_leaf - gained_right, 0)


def lowest_floor(marks: Ints) -> int:
    """Return a cost that no untried cut goes below."""
    tried = marks[marks[:, LEFT_FLOOR] != UNTRIED]
    floors = tried[:-1, LEFT_FLOOR] + tried[1:, RIGHT_FLOOR] + SPLIT_COST
    return int(floors[np.diff(tried[:, CUT]) > 1].min(initial=NEVER))


@kernel
def _parts(marks: Ints, gap: int, feature: int, best: tuple[int, int, int], most: int) -> int:
    """Guess into how many parts a gap must go for the floor of each to rule it out."""
    width = marks[gap + 1, CUT] - marks[gap, CUT]
    floor = marks[gap, LEFT_FLOOR] + marks[gap + 1, RIGHT_FLOOR] + SPLIT_COST
    if width < 2 or (floor, feature, marks[gap, CUT]) >= best:
        return 1
    at_start = marks[gap, LEFT_FLOOR] + marks[gap, RIGHT_FLOOR]
    at_end = marks[gap + 1, LEFT_FLOOR] + marks[gap + 1, RIGHT_FLOOR]
    typical = (at_start + at_end) // 2 if at_start and at_end else at_start + at_end
    needed = _SPARE_MARKS * (typical - floor) / (typical - best[0]) if typical > best[0] else most
    return int(min(max(int(min(needed, most)) + 1, 2), most, width))
