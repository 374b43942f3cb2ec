"""Evaluate the splits between blocks, and bound from below the splits inside each block."""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.cursor import Cursor
from ssitr.rules.tree.exact.node import LEFT, RIGHT, Node
from ssitr.rules.tree.exact.simd import LANES, load, minus, plus, store, zeros
from ssitr.runtime.jit import as_int, inlined_kernel, inner_kernel

_HEAD, _TAIL, _KEPT, SIZE, COST, BOUND = range(6)


@inlined_kernel
def evaluate_features(
    node: Node, cursor: Cursor, side: int, min_leaf: int, bounds: Ints
) -> tuple[int, int, int]:
    """Fill `cursor.by_block` for every feature whose bound does not rule it out.

    Returns the side's cost as a leaf, its size, and a cost that the best split must reach.
    """
    leader, action, leaf, size, upper = (
        lowest(bounds),
        as_int(-1),
        0,
        as_int(0),
        as_int(INFEASIBLE),
    )
    start, stop, following = leader, leader + 1, as_int(0)
    while start < len(bounds):
        _accumulate(node, cursor, side, min_leaf, start, stop)
        if action < 0:
            last_block = node.first_block[stop] - 1
            action, size = _best_action(cursor, last_block), cursor.by_block[SIZE, last_block]
            leaf = cursor.total[action // LANES, 0, action % LANES]
        upper = min(
            upper, _evaluate_range(node, cursor, action, size, min_leaf, bounds, start, stop)
        )
        start, stop = _next_range(bounds, following, leader, upper)
        following = stop
    return leaf, size, upper


@inner_kernel
def _next_range(bounds: Ints, start: int, done: int, upper: int) -> tuple[int, int]:
    """Return the next run of features to evaluate; one long loop is faster than many short ones."""
    while start < len(bounds) and (start == done or bounds[start] > upper):
        start += 1
    stop = start
    while stop < len(bounds) and stop != done and bounds[stop] <= upper:
        stop += 1
    return start, stop


@inner_kernel
def lowest(values: Ints) -> int:
    """Return the first position of the lowest value; `numpy.argmin` is slow to compile."""
    found = 0
    for position in range(len(values)):
        if values[position] < values[found]:
            found = position
    return found


@inner_kernel
def _accumulate(
    node: Node, cursor: Cursor, side: int, min_leaf: int, start: int, stop: int
) -> None:
    """Sum one side's costs and sizes along each of a range of features."""
    first = node.first_block
    for group in range(len(cursor.costs)):
        for feature in range(start, stop):
            vector = zeros()
            for block in range(first[feature], first[feature + 1]):
                left = load(cursor.costs, group, block)
                right = minus(load(node.block_costs, group, block), left)
                vector = plus(vector, right if side == RIGHT else left)
                store(cursor.running, group, block, vector)
    for feature in range(start, stop if min_leaf > 0 else start):
        size = 0
        for block in range(np.uint32(first[feature]), np.uint32(first[feature + 1])):
            on_left = cursor.sizes[block]
            size += on_left if side == LEFT else node.block_sizes[block] - on_left
            cursor.by_block[SIZE, block] = size


@inner_kernel
def _best_action(cursor: Cursor, last_block: int) -> int:
    total, action = cursor.total, 0
    for group in range(len(total)):
        store(total, group, 0, load(cursor.running, group, last_block))
        store(total, group, 1, zeros())
        for lane in range(LANES):
            if total[group, 0, lane] < total[action // LANES, 0, action % LANES]:
                action = group * LANES + lane
    total[action // LANES, 1, action % LANES] = INFEASIBLE
    return action


@inner_kernel
def _evaluate_range(
    node: Node, cursor: Cursor, action: int, size: int, min_leaf: int,
    bounds: Ints, start: int, stop: int,
) -> int:  # fmt: skip
    """Evaluate a range of features, raise their bounds, and return the least cost between blocks.

    A split helps only if a leaf departs from the side's best action, which tightens the bound
    inside a block: at least one of its two leaves pays for another action.
    """
    first, last = node.first_block[start], node.first_block[stop]
    _leaf_costs(cursor, action, first, last)
    rows, leaf = cursor.by_block, cursor.total[action // LANES, 0, action % LANES]
    heads, tails, kept = rows[_HEAD, first:last], rows[_TAIL, first:last], rows[_KEPT, first:last]
    below, costs, inside = rows[SIZE, first:last], rows[COST, first:last], rows[BOUND, first:last]
    upper = leaf - SPLIT_PENALTY
    for before in range(last - first - 1):
        block = before + 1
        tail = min(tails[block], leaf - kept[block])
        cost = min(heads[block], kept[block]) + tail
        bound = min(heads[before] + tail, kept[before] + tails[block])
        if min_leaf > 0:
            cost = cost if min(below[block], size - below[block]) >= min_leaf else INFEASIBLE
            bound = bound if min(below[block], size - below[before]) >= min_leaf else INFEASIBLE
        costs[block], inside[block], upper = cost, bound, min(upper, cost)
    for feature in range(start, stop):
        # With no smallest size, a split of a superset may leave all these rows in one leaf.
        bound = INFEASIBLE if min_leaf > 0 else leaf
        own = rows[BOUND, node.first_block[feature] + 1 : node.first_block[feature + 1]]
        for block in range(len(own)):
            bound = min(bound, own[block])
        bounds[feature] = max(bounds[feature], bound)
    return int(upper)


@inner_kernel
def _leaf_costs(cursor: Cursor, action: int, first: int, last: int) -> None:
    """Find the costs of the two leaves of the split after each block.

    `kept` is the left leaf's cost under `action`. `heads` and `tails` are the least costs of the
    left and the right leaf under any other action.
    """
    rows = cursor.by_block
    heads, tails, kept = rows[_HEAD, first:last], rows[_TAIL, first:last], rows[_KEPT, first:last]
    for group in range(len(cursor.flat)):
        flat = cursor.flat[group, LANES * first : LANES * last]
        total, mask = cursor.total[group, 0], cursor.total[group, 1]
        m0, m1, m2, m3 = mask[0], mask[1], mask[2], mask[3]
        t0, t1, t2, t3 = total[0] + m0, total[1] + m1, total[2] + m2, total[3] + m3
        for block in range(last - first):
            at = LANES * block
            c0, c1, c2, c3 = flat[at], flat[at + 1], flat[at + 2], flat[at + 3]
            head = min(c0 + m0, c1 + m1, c2 + m2, c3 + m3)
            tail = min(t0 - c0, t1 - c1, t2 - c2, t3 - c3)
            heads[block] = min(heads[block], head) if group else head
            tails[block] = min(tails[block], tail) if group else tail
            if group == action // LANES:
                kept[block] = c0 if m0 else c1 if m1 else c2 if m2 else c3
