"""The best tree of depth 1 on one side of a cut, in far fewer steps than it has rows.

A cursor holds the block sums of the rows left of a cut, and moves by adding rows. Splits
between blocks are priced from those sums. A split inside a block costs at least what it would
with the block's rows left out, so only a few blocks are ever opened.
"""

from typing import NamedTuple

import numpy as np

from ssitr.arrays import Ints
from ssitr.jit import kernel
from ssitr.tree.costs import NEVER, SPLIT_COST
from ssitr.tree.lanes import LANES, least, load, minus, plus, store, zeros
from ssitr.tree.node import LEFT, RIGHT, Node, last_row_below

NO_SPLIT = -1


class Cursor(NamedTuple):
    """The block sums left of a cut of one feature, and room to work."""

    place: Ints  # the feature and the cut
    costs: Ints  # (groups, blocks, lanes)
    sizes: Ints  # (blocks,)
    total: Ints  # (groups, 2, lanes): one side's costs, and a mask that hides its best action
    running: Ints  # (groups, blocks, lanes): one side's costs before each block
    work: Ints  # (7, blocks or rows of a block)


@kernel
def new_cursor(node: Node) -> Cursor:
    """Return a cursor with no rows to its left."""
    n_groups, n_blocks, _ = node.block_costs.shape
    return Cursor(
        np.zeros(2, np.int64),
        np.zeros((n_groups, n_blocks, LANES), np.int64),
        np.zeros(n_blocks, np.int64),
        np.empty((n_groups, 2, LANES), np.int64),
        np.empty((n_groups, n_blocks, LANES), np.int64),
        np.empty((7, n_blocks + int(len(node.origin) ** 0.5) * 4), np.int64),
    )


@kernel
def move(node: Node, cursor: Cursor, feature: int, cut: int, min_leaf: int) -> None:
    """Move to a cut, from the nearest of the cursor's place and the feature's two ends."""
    n_rows, n_features = node.block.shape
    costs, sizes, block, order = cursor.costs, cursor.sizes, node.block, node.order
    goal = int(node.rows_below[feature, cut])
    here = int(node.rows_below[cursor.place[0], cursor.place[1]])
    if cursor.place[0] != feature or abs(goal - here) > min(goal, n_rows - goal):
        here = n_rows if 2 * goal > n_rows else 0
        for this in range(len(sizes)):
            sizes[this] = node.block_sizes[this] if here else 0
            for group in range(len(costs)):
                store(costs, group, this, load(node.block_costs, group, this) if here else zeros())
    start, stop = min(here, goal), max(here, goal)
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


@kernel
def best_stump(node: Node, cursor: Cursor, side: int, min_leaf: int) -> tuple[int, int, int]:
    """Return the cost, feature and last left row of the best stump on one side of the cursor.

    A `min_leaf` of 0 or less is no constraint. Ties go to the lowest feature and threshold.
    """
    action, size = _sum_side(node, cursor, side)
    leaf = cursor.total[action // LANES, 0, action % LANES]
    if leaf <= SPLIT_COST or (min_leaf > 0 and size < 2 * min_leaf):
        return leaf, NO_SPLIT, 0
    _price_other_actions(node, cursor, side)
    best = _best_between_blocks(node, cursor, side, action, size, min_leaf)
    floors = cursor.work[2]
    for feature in range(len(node.n_values)):
        for this in range(node.first_block[feature], node.first_block[feature + 1]):
            if floors[this] <= best[0] and node.block_cuts[this, 1] - node.block_cuts[this, 0] > 1:
                cost, cut = _best_inside(node, cursor, side, feature, this, size, min_leaf)
                if (cost, feature, cut) < best:
                    best = (cost, feature, cut)
    cost, feature, cut = best
    if feature == NO_SPLIT:
        return leaf, NO_SPLIT, 0
    return cost + SPLIT_COST, feature, last_row_below(node, feature, cut)


@kernel
def _sum_side(node: Node, cursor: Cursor, side: int) -> tuple[int, int]:
    """Fill `cursor.total`, and return the side's best action and its size."""
    total, action, size = cursor.total, 0, 0
    for group in range(len(total)):
        lanes = zeros()
        for this in range(node.first_block[1]):
            left = load(cursor.costs, group, this)
            right = minus(load(node.block_costs, group, this), left)
            lanes = plus(lanes, right if side == RIGHT else left)
        store(total, group, 0, lanes)
        store(total, group, 1, zeros())
        for lane in range(LANES):
            if total[group, 0, lane] < total[action // LANES, 0, action % LANES]:
                action = group * LANES + lane
    total[action // LANES, 1, action % LANES] = NEVER
    for this in range(node.first_block[1]):
        size += cursor.sizes[this] if side == LEFT else node.block_sizes[this] - cursor.sizes[this]
    return action, size


@kernel
def _price_other_actions(node: Node, cursor: Cursor, side: int) -> None:
    """Price the rows up to and after each block, barring the side's best action."""
    heads, tails, running = cursor.work[0], cursor.work[1], cursor.running
    for group in range(len(running)):
        mask = load(cursor.total, group, 1)
        total = plus(load(cursor.total, group, 0), mask)
        for feature in range(len(node.n_values)):
            lanes = zeros()
            start, stop = node.first_block[feature], node.first_block[feature + 1]
            for this in range(np.uint32(start), np.uint32(stop)):
                store(running, group, this, lanes)
                left = load(cursor.costs, group, this)
                right = minus(load(node.block_costs, group, this), left)
                lanes = plus(lanes, right if side == RIGHT else left)
                head, tail = least(plus(lanes, mask)), least(minus(total, lanes))
                heads[this] = min(heads[this], head) if group else head
                tails[this] = min(tails[this], tail) if group else tail


@kernel
def _best_between_blocks(
    node: Node, cursor: Cursor, side: int, action: int, size: int, min_leaf: int
) -> tuple[int, int, int]:
    """Return the best split between blocks, and record a floor for those inside each block.

    A split helps only if a leaf departs from the side's best action, which tightens the floor.
    """
    heads, tails, floors, sizes_before = (
        cursor.work[0], cursor.work[1], cursor.work[2], cursor.work[3]
    )  # fmt: skip
    group, lane = action // LANES, action % LANES
    leaf, running = cursor.total[group, 0, lane], cursor.running[group, :, lane]
    best = (leaf - SPLIT_COST, NO_SPLIT, 0)
    for feature in range(len(node.n_values)):
        head, below = 0, 0
        start, stop = node.first_block[feature], node.first_block[feature + 1]
        for this in range(np.uint32(start), np.uint32(stop)):
            kept = running[this + 1] if this + 1 < stop else leaf
            tail = min(tails[this], leaf - kept)
            floor = min(head + tail, running[this] + tails[this])
            head = heads[this]
            cost = min(head, kept) + tail
            if min_leaf > 0:
                sizes_before[this] = below
                left = cursor.sizes[this]
                below += left if side == LEFT else node.block_sizes[this] - left
                if below < min_leaf or size - sizes_before[this] < min_leaf:
                    floor = NEVER
                if min(below, size - below) < min_leaf:
                    cost = NEVER
            floors[this] = floor
            if cost < best[0]:
                best = (cost, feature, node.block_cuts[this, 1])
    return best


@kernel
def _best_inside(
    node: Node, cursor: Cursor, side: int, feature: int, block: int, size: int, min_leaf: int
) -> tuple[int, int]:
    """Return the cost and the cut of the best split inside one block."""
    members, heads, tails = cursor.work[4], cursor.work[5], cursor.work[6]
    order, rank, root_rank = node.order[feature], node.rank[feature], node.rank[cursor.place[0]]
    root_cut, n_members = cursor.place[1], 0
    start = node.rows_below[feature, node.block_cuts[block, 0]]
    for position in range(start, node.rows_below[feature, node.block_cuts[block, 1]]):
        members[np.uint32(n_members)] = row = order[position]
        n_members += (root_rank[row] >= root_cut) == side
    for group in range(len(node.costs)):
        lanes, total = load(cursor.running, group, block), load(cursor.total, group, 0)
        for member in range(n_members - 1):
            lanes = plus(lanes, load(node.costs, group, members[member]))
            head, tail = least(lanes), least(minus(total, lanes))
            heads[member] = min(heads[member], head) if group else head
            tails[member] = min(tails[member], tail) if group else tail
    best, cut, below = NEVER, 0, cursor.work[3, block]
    for member in range(n_members - 1):
        row, cost = members[member], heads[member] + tails[member]
        below += node.counted[np.uint32(row)]
        fits = min_leaf <= 0 or min(below, size - below) >= min_leaf
        if cost < best and fits and rank[row] != rank[members[member + 1]]:
            best, cut = cost, rank[row] + 1
    return best, cut
