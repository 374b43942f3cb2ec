"""Branch and bound over the cuts of one feature.

A *mark* is a cut that has been tried. Every cut between neighbouring marks a and b has all of
a's left rows on its left and all of b's right rows on its right, so it costs at least
``left(a) + right(b)``. Gaps in which that floor could beat the best tree get more marks.

Where one action is best nearly everywhere, every cut ties with a single leaf and that floor rules
out nothing. So the search at depth 2 tries all stumps first. Any other tree splits one side
between two actions, and a mark's *extras* are the least that this adds to each floor.

For each side, a mark also keeps a floor for each feature that the side might split on first. A
new mark inherits these from its neighbours, and so skips the features that were far behind.

A smallest leaf size breaks this argument, since added rows can make a better tree legal. So a
mark's floors are found with `min_leaf` lowered by the most rows that the gap could add.
"""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.costs import NEVER, SPLIT_COST
from ssitr.rules.tree.node import Node
from ssitr.runtime.jit import inner_kernel, kernel, shared_kernel

CUT, LEFT_FLOOR, RIGHT_FLOOR, LEFT_EXTRA, RIGHT_EXTRA, BY_FEATURE = range(6)
UNTRIED = -1
_CAUTION = 4
_SPARE_MARKS = 1.3


@kernel
def end_marks(node: Node, feature: int, min_leaf: int) -> Ints:
    """Return two marks, just outside the cuts that leave `min_leaf` on both sides."""
    marks = np.zeros((2, BY_FEATURE), np.int64)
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
def subdivide(
    marks: Ints, feature: int, n_features: int, best: tuple[int, int, int], most_parts: int
) -> Ints:
    """Add untried marks to each gap that could beat `best`, a cost, feature and cut."""
    parts = np.empty(len(marks), np.int64)
    n_marks = 1
    for gap in range(len(marks) - 1):
        parts[gap] = _parts(marks, gap, feature, best, most_parts)
        n_marks += parts[gap]
    if n_marks == len(marks):
        return marks
    n_columns, new = BY_FEATURE + 2 * n_features, 0
    finer, first_right = np.zeros((n_marks, n_columns), np.int64), BY_FEATURE + n_features
    parts[-1] = 1
    for gap in range(len(marks)):
        for part in range(parts[gap]):
            for column in range(marks.shape[1]):
                finer[new, column] = marks[gap + (part > 0 and column >= first_right), column]
            if part > 0:
                finer[new, CUT] += (marks[gap + 1, CUT] - marks[gap, CUT]) * part // parts[gap]
                finer[new, LEFT_FLOOR] = finer[new, RIGHT_FLOOR] = UNTRIED
            new += 1
    return finer


@shared_kernel
def floor_columns(marks: Ints, side: int) -> slice:
    """Return the columns of one side's floors, by the feature of that side's first split."""
    n_features = (marks.shape[1] - BY_FEATURE) // 2
    start = BY_FEATURE + side * n_features
    return slice(start, start + n_features)


@shared_kernel
def relaxed_sizes(
    node: Node, feature: int, marks: Ints, mark: int, min_leaf: int
) -> tuple[int, int]:
    """Return the leaf sizes under which a mark's two floors hold in the gaps beside it."""
    below, cut = node.rows_below[feature], marks[mark, CUT]
    gained_left = below[marks[mark + 1, CUT] - 1] - below[cut]
    gained_right = below[cut] - below[marks[mark - 1, CUT] + 1]
    return int(max(min_leaf - gained_left, 0)), int(max(min_leaf - gained_right, 0))


@kernel
def outlook(marks: Ints) -> tuple[int, int]:
    """Return a cost that no cut between the end marks goes below, and a guess at their best."""
    floor, tried, last = NEVER, NEVER, 0
    for mark in range(1, len(marks)):
        if marks[mark, LEFT_FLOOR] != UNTRIED:
            if marks[mark, CUT] - marks[last, CUT] > 1:
                floor = min(floor, _floor_between(marks, last, mark))
            if mark < len(marks) - 1:
                tried = min(tried, _floor_between(marks, mark, mark))
            last = mark
    floor = min(floor, tried)
    return floor, tried - (tried - floor) // _CAUTION


@inner_kernel
def _floor_between(marks: Ints, low: int, high: int) -> int:
    extra = min(marks[low, LEFT_EXTRA], marks[high, RIGHT_EXTRA])
    return int(marks[low, LEFT_FLOOR] + marks[high, RIGHT_FLOOR] + extra + SPLIT_COST)


@inner_kernel
def _parts(marks: Ints, gap: int, feature: int, best: tuple[int, int, int], most: int) -> int:
    """Guess into how many parts a gap must go for the floor of each to rule it out."""
    width = marks[gap + 1, CUT] - marks[gap, CUT]
    floor = _floor_between(marks, gap, gap + 1)
    if width < 2 or (floor, feature, marks[gap, CUT]) >= best:
        return 1
    at_start, at_end = _floor_between(marks, gap, gap), _floor_between(marks, gap + 1, gap + 1)
    both_known = min(at_start, at_end) > SPLIT_COST
    typical = (at_start + at_end) // 2 if both_known else max(at_start, at_end)
    needed = _SPARE_MARKS * (typical - floor) / (typical - best[0]) if typical > best[0] else most
    return int(min(max(int(min(needed, most)) + 1, 2), most, width))
