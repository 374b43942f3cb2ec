"""The block sums of the rows left of a cut, which follow the cut by adding and removing rows."""

from typing import NamedTuple

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.node import Node, rows_per_block
from ssitr.rules.tree.exact.simd import LANES, load, minus, plus, store, zeros
from ssitr.runtime.jit import inner_kernel, kernel


class Cursor(NamedTuple):
    """The block sums left of a cut of one feature, and room to evaluate the stumps of one side."""

    place: Ints  # the feature and the cut
    costs: Ints  # (groups, blocks, lanes)
    sizes: Ints  # (blocks,)
    total: Ints  # (groups, 2, lanes): one side's costs, and a mask that hides its best action
    running: Ints  # (groups, blocks, lanes): one side's costs up to the end of each block
    flat: Ints  # (groups, blocks * lanes): the same memory, in a shape that vectorises
    by_block: Ints  # (6, blocks)
    by_row: Ints  # (3, rows of a block)
    by_feature: Ints  # (features,)


@kernel
def new_cursor(node: Node) -> Cursor:
    """Return a cursor that is on no feature yet."""
    n_groups, n_blocks, _ = node.block_costs.shape
    place, flat = np.empty(2, np.int64), np.empty((n_groups, n_blocks * LANES), np.int64)
    place[0], place[1] = -1, 0
    return Cursor(
        place,
        np.empty((n_groups, n_blocks, LANES), np.int64),
        np.empty(n_blocks, np.int64),
        np.empty((n_groups, 2, LANES), np.int64),
        flat.reshape((n_groups, n_blocks, LANES)),
        flat,
        np.empty((6, n_blocks), np.int64),
        np.empty((3, rows_per_block(node.costs)), np.int64),
        np.zeros(len(node.n_values), np.int64),
    )


@inner_kernel
def move(node: Node, cursor: Cursor, feature: int, cut: int, min_leaf: int) -> None:
    """Move to a cut, from the nearest of the cursor's place and the feature's two ends."""
    n_rows, n_features = node.block.shape
    costs, sizes, block, order = cursor.costs, cursor.sizes, node.block, node.order
    goal = node.rows_below[feature, cut]
    here = node.rows_below[cursor.place[0], cursor.place[1]]
    if cursor.place[0] != feature or abs(goal - here) > min(goal, n_rows - goal):
        here = n_rows if 2 * goal > n_rows else 0
        for this in range(len(sizes)):
            sizes[this] = node.block_sizes[this] if here else 0
            for group in range(len(costs)):
                store(costs, group, this, load(node.block_costs, group, this) if here else zeros())
    start, stop = np.uint32(min(here, goal)), np.uint32(max(here, goal))
    for group in range(len(costs)):
        for position in range(start, stop):
            row = order[feature, position]
            change = load(node.costs, group, row)
            change = change if goal > here else minus(zeros(), change)
            for other in range(n_features):
                this = block[row, other]
                store(costs, group, this, plus(load(costs, group, this), change))
    if min_leaf > 0:
        for position in range(start, stop):
            row = order[feature, position]
            step = node.counted[row] * (1 if goal > here else -1)
            for other in range(n_features):
                sizes[block[row, other]] += step
    cursor.place[0], cursor.place[1] = feature, cut
