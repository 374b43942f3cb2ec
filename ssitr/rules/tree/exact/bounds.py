"""Branch and bound over the cuts of one feature.

A feature's *grid* has a row, or *point*, for each cut that has been tried, with lower bounds on
the costs of its two sides. Every cut between neighbouring points a and b has all of a's left rows
on its left and all of b's right rows on its right, so it costs at least ``left(a) + right(b)``.
Gaps in which that bound could beat the best tree get more points.

Where one action is best nearly everywhere, every cut ties with a single leaf and that bound rules
out nothing. So the search at depth 2 tries all stumps first. Any other tree splits one side
between two actions, and a point's *extras* are the least that this adds to each bound.

For each side, a point also keeps a bound for each feature that the side might split on first. A
new point inherits these from its neighbours, and so skips the features that were far behind.

A smallest leaf size breaks this argument, since added rows can make a better tree legal. So a
point's bounds are found with `min_leaf` lowered by the most rows that the gap could add.
"""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.node import Node
from ssitr.runtime.jit import inner_kernel, kernel, shared_kernel

CUT, LEFT_BOUND, RIGHT_BOUND, LEFT_EXTRA, RIGHT_EXTRA, BY_FEATURE = range(6)
UNTRIED = -1
_SPARE_POINTS = 1.3


@kernel
def initial_grid(node: Node, feature: int, min_leaf: int) -> Ints:
    """Return two points, just outside the cuts that leave `min_leaf` on both sides."""
    grid = np.zeros((2, BY_FEATURE), np.int64)
    order, n_rows = node.order[feature], len(node.origin)
    low, high, below, above = 0, n_rows - 1, node.counted[order[0]] + 0, 0
    while below < min_leaf and low < n_rows - 1:
        low += 1
        below += node.counted[order[low]]
    while above + node.counted[order[high]] < min_leaf and high > 0:
        above += node.counted[order[high]]
        high -= 1
    grid[0, CUT] = node.rank[feature, order[low]]
    grid[1, CUT] = node.rank[feature, order[high]] + 1
    return grid


@kernel
def subdivide(
    grid: Ints, feature: int, n_features: int, best: tuple[int, int, int], most_parts: int
) -> Ints:
    """Add untried points to each gap that could beat `best`, a cost, feature and cut."""
    parts = np.empty(len(grid), np.int64)
    n_points = 1
    for gap in range(len(grid) - 1):
        parts[gap] = _parts(grid, gap, feature, best, most_parts)
        n_points += parts[gap]
    if n_points == len(grid):
        return grid
    n_columns, new = BY_FEATURE + 2 * n_features, 0
    finer, first_right = np.zeros((n_points, n_columns), np.int64), BY_FEATURE + n_features
    parts[-1] = 1
    for gap in range(len(grid)):
        for part in range(parts[gap]):
            for column in range(grid.shape[1]):
                finer[new, column] = grid[gap + (part > 0 and column >= first_right), column]
            if part > 0:
                finer[new, CUT] += (grid[gap + 1, CUT] - grid[gap, CUT]) * part // parts[gap]
                finer[new, LEFT_BOUND] = finer[new, RIGHT_BOUND] = UNTRIED
            new += 1
    return finer


@shared_kernel
def bound_columns(grid: Ints, side: int) -> slice:
    """Return the columns of one side's bounds, by the feature of that side's first split."""
    n_features = (grid.shape[1] - BY_FEATURE) // 2
    start = BY_FEATURE + side * n_features
    return slice(start, start + n_features)


@shared_kernel
def relaxed_sizes(
    node: Node, feature: int, grid: Ints, point: int, min_leaf: int
) -> tuple[int, int]:
    """Return the leaf sizes under which a point's two bounds hold in the gaps beside it."""
    below, cut = node.rows_below[feature], grid[point, CUT]
    gained_left = below[grid[point + 1, CUT] - 1] - below[cut]
    gained_right = below[cut] - below[grid[point - 1, CUT] + 1]
    return int(max(min_leaf - gained_left, 0)), int(max(min_leaf - gained_right, 0))


@kernel
def bound_and_priority(grid: Ints) -> tuple[int, int]:
    """Return a cost that no cut between the end points goes below, and a guess at their best."""
    bound, tried, last = INFEASIBLE, INFEASIBLE, 0
    for point in range(1, len(grid)):
        if grid[point, LEFT_BOUND] != UNTRIED:
            if grid[point, CUT] - grid[last, CUT] > 1:
                bound = min(bound, _bound_between(grid, last, point))
            if point < len(grid) - 1:
                tried = min(tried, _bound_between(grid, point, point))
            last = point
    bound = min(bound, tried)
    return bound, tried - (tried - bound) // 4


@inner_kernel
def _bound_between(grid: Ints, low: int, high: int) -> int:
    extra = min(grid[low, LEFT_EXTRA], grid[high, RIGHT_EXTRA])
    return int(grid[low, LEFT_BOUND] + grid[high, RIGHT_BOUND] + extra + SPLIT_PENALTY)


@inner_kernel
def _parts(grid: Ints, gap: int, feature: int, best: tuple[int, int, int], most: int) -> int:
    """Guess into how many parts a gap must go for the bound of each to rule it out."""
    width = grid[gap + 1, CUT] - grid[gap, CUT]
    bound = _bound_between(grid, gap, gap + 1)
    if width < 2 or (bound, feature, grid[gap, CUT]) >= best:
        return 1
    at_start, at_end = _bound_between(grid, gap, gap), _bound_between(grid, gap + 1, gap + 1)
    both_known = min(at_start, at_end) > SPLIT_PENALTY
    typical = (at_start + at_end) // 2 if both_known else max(at_start, at_end)
    needed = _SPARE_POINTS * (typical - bound) / (typical - best[0]) if typical > best[0] else most
    return int(min(max(int(min(needed, most)) + 1, 2), most, width))
