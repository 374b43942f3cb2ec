"""The cost of the best tree that a table of costs allows, by trying every tree."""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.node import LEFT, RIGHT
from ssitr.rules.tree.exact.simd import LANES, least, load, minus
from ssitr.runtime.jit import inner_kernel, kernel


def best_costs(tables: Ints, min_leaf: int) -> Ints:
    """Return each table's best cost, or INFEASIBLE if it has too few rows for a leaf.

    `tables` has the axes: groups, tables, two or more of items, lanes.
    """
    n_groups, n_tables, n_items = tables.shape[:3]
    if tables.ndim == 5:
        return _best_of_pairs(tables.reshape(n_groups, -1, LANES), n_items, min_leaf)
    sides = np.stack([tables[:, :, :1] - tables, tables], axis=3)
    # Item 0 makes no split: its right side is the whole, and stands for all smaller trees.
    costs = best_costs(sides.reshape(n_groups, -1, *tables.shape[3:]), min_leaf)
    costs = costs.reshape(n_tables, n_items, 2)
    best: Ints = np.minimum(costs[:, 0, RIGHT], costs.sum(axis=2).min(axis=1) + SPLIT_PENALTY)
    return best


@kernel
def _best_of_pairs(cells: Ints, n_items: int, min_leaf: int) -> Ints:
    """Solve tables of order 2. Two items cut out four leaves, whichever of them comes first."""
    costs = np.empty(cells.shape[1] // n_items**2, np.int64)
    sides = np.empty((2, n_items), np.int64)
    for table in range(len(costs)):
        start = table * n_items**2
        for item in range(n_items):
            neither, _, _, both = _four_leaves(cells, start, n_items, item, item, min_leaf)
            sides[LEFT, item], sides[RIGHT, item] = neither, both
        best = sides[RIGHT, 0]
        for one in range(1, n_items):
            left, right = sides[LEFT, one], sides[RIGHT, one]
            for two in range(one + 1, n_items):
                neither, first, second, both = _four_leaves(
                    cells, start, n_items, one, two, min_leaf
                )
                left = min(left, neither + second + SPLIT_PENALTY)
                right = min(right, first + both + SPLIT_PENALTY)
                sides[LEFT, two] = min(sides[LEFT, two], neither + first + SPLIT_PENALTY)
                sides[RIGHT, two] = min(sides[RIGHT, two], second + both + SPLIT_PENALTY)
            best = min(best, left + right + SPLIT_PENALTY)
        costs[table] = best
    return costs


@inner_kernel
def _four_leaves(
    cells: Ints, start: int, n_items: int, one: int, two: int, min_leaf: int
) -> tuple[int, int, int, int]:
    """Return the costs of the leaves where neither item holds, the first, the second, and both."""
    neither = first = second = both = INFEASIBLE
    for group in range(len(cells)):
        in_both = load(cells, group, start + one * n_items + two)
        in_one = load(cells, group, start + one)
        in_second = minus(load(cells, group, start + two), in_both)
        in_neither = minus(minus(load(cells, group, start), in_one), in_second)
        sums = least(in_neither), least(minus(in_one, in_both)), least(in_second), least(in_both)
        if min_leaf > 0 and group == len(cells) - 1:
            neither = neither if sums[0] >= min_leaf else INFEASIBLE
            first = first if sums[1] >= min_leaf else INFEASIBLE
            second = second if sums[2] >= min_leaf else INFEASIBLE
            both = both if sums[3] >= min_leaf else INFEASIBLE
        else:
            neither, first = min(neither, sums[0]), min(first, sums[1])
            second, both = min(second, sums[2]), min(both, sums[3])
    return neither, first, second, both
