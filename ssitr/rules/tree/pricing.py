"""Price the splits between blocks, and put a floor under the splits inside each block."""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.costs import NEVER, SPLIT_COST
from ssitr.rules.tree.cursor import Cursor
from ssitr.rules.tree.lanes import LANES, load, minus, plus, store, zeros
from ssitr.rules.tree.node import LEFT, RIGHT, Node
from ssitr.runtime.jit import as_int, inner_kernel

_HEAD, _TAIL, _KEPT, SIZE, COST, FLOOR = range(6)


@inner_kernel
def price_features(
    node: Node, cursor: Cursor, side: int, min_leaf: int, floors: Ints
) -> tuple[int, int, int]:
    """Fill `cursor.by_block` for every feature whose floor does not rule it out.

    Returns the side's cost as a leaf, its size, and a cost that the best split must reach.
    """
    favourite, action, leaf, size, ceiling = (
        lowest(floors),
        as_int(-1),
        0,
        as_int(0),
        as_int(NEVER),
    )
    start, stop, following = favourite, favourite + 1, as_int(0)
    while start < len(floors):
        _accumulate(node, cursor, side, min_leaf, start, stop)
        if action < 0:
            last_block = node.first_block[stop] - 1
            action, size = _best_action(cursor, last_block), cursor.by_block[SIZE, last_block]
            leaf = cursor.total[action // LANES, 0, action % LANES]
        ceiling = min(ceiling, _price(node, cursor, action, size, min_leaf, floors, start, stop))
        start, stop = _next_range(floors, following, favourite, ceiling)
        following = stop
    return leaf, size, ceiling


@inner_kernel
def _next_range(floors: Ints, start: int, done: int, ceiling: int) -> tuple[int, int]:
    """Return the next run of features to price; one long loop is faster than many short ones."""
    while start < len(floors) and (start == done or floors[start] > ceiling):
        start += 1
    stop = start
    while stop < len(floors) and stop != done and floors[stop] <= ceiling:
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
            lanes = zeros()
            for block in range(first[feature], first[feature + 1]):
                left = load(cursor.costs, group, block)
                right = minus(load(node.block_costs, group, block), left)
                lanes = plus(lanes, right if side == RIGHT else left)
                store(cursor.running, group, block, lanes)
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
    total[action // LANES, 1, action % LANES] = NEVER
    return action


@inner_kernel
def _price(
    node: Node, cursor: Cursor, action: int, size: int, min_leaf: int,
    floors: Ints, start: int, stop: int,
) -> int:  # fmt: skip
    """Price a range of features, raise their floors, and return the least cost between blocks.

    A split helps only if a leaf departs from the side's best action, which tightens the floor
    inside a block: at least one of its two leaves pays for another action.
    """
    first, last = node.first_block[start], node.first_block[stop]
    _price_leaves(cursor, action, first, last)
    rows, leaf = cursor.by_block, cursor.total[action // LANES, 0, action % LANES]
    heads, tails, kept = rows[_HEAD, first:last], rows[_TAIL, first:last], rows[_KEPT, first:last]
    below, costs, inside = rows[SIZE, first:last], rows[COST, first:last], rows[FLOOR, first:last]
    ceiling = leaf - SPLIT_COST
    for before in range(last - first - 1):
        block = before + 1
        tail = min(tails[block], leaf - kept[block])
        cost = min(heads[block], kept[block]) + tail
        floor = min(heads[before] + tail, kept[before] + tails[block])
        if min_leaf > 0:
            cost = cost if min(below[block], size - below[block]) >= min_leaf else NEVER
            floor = floor if min(below[block], size - below[before]) >= min_leaf else NEVER
        costs[block], inside[block], ceiling = cost, floor, min(ceiling, cost)
    for feature in range(start, stop):
        # With no smallest size, a split of a superset may leave all these rows in one leaf.
        floor = NEVER if min_leaf > 0 else leaf
        own = rows[FLOOR, node.first_block[feature] + 1 : node.first_block[feature + 1]]
        for block in range(len(own)):
            floor = min(floor, own[block])
        floors[feature] = max(floors[feature], floor)
    return int(ceiling)


@inner_kernel
def _price_leaves(cursor: Cursor, action: int, first: int, last: int) -> None:
    """Price the two leaves of the split after each block.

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
