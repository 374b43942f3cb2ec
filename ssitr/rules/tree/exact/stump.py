"""The best tree of depth 1 on one side of a cut, in far fewer steps than it has rows.

Splits between blocks are evaluated from the block sums. A split inside a block costs at least what
it would with the block's rows left out, so only a few blocks are ever opened.
"""

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.block_splits import BOUND, COST, SIZE, evaluate_features
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.cursor import Cursor, move, new_cursor
from ssitr.rules.tree.exact.node import RIGHT, Node
from ssitr.rules.tree.exact.simd import least, load, minus, plus
from ssitr.runtime.jit import as_int, inner_kernel, kernel

NO_SPLIT = -1


@kernel
def best_one_level(node: Node, min_leaf: int) -> tuple[int, int, int]:
    """Return the cost, feature and cut of the best stump on all the node's rows."""
    cursor = new_cursor(node)
    move(node, cursor, as_int(0), as_int(0), min_leaf)
    return best_stump(node, cursor, as_int(RIGHT), min_leaf, cursor.by_feature)


@inner_kernel
def best_stump(
    node: Node, cursor: Cursor, side: int, min_leaf: int, bounds: Ints
) -> tuple[int, int, int]:
    """Return the cost, feature and cut of the best stump on one side of the cursor.

    A `min_leaf` of 0 is no constraint. Ties go to a leaf, then to the lowest feature and cut.
    `bounds` holds for each feature a cost that no split on it between two actions goes below.
    They are used to skip features, and are raised so that they hold for any superset of the rows.
    """
    leaf, size, upper = evaluate_features(node, cursor, side, min_leaf, bounds)
    best, best_feature, best_cut = leaf - SPLIT_PENALTY, NO_SPLIT, 0
    costs, block_bounds = cursor.by_block[COST], cursor.by_block[BOUND]
    for feature in range(len(bounds)):
        if bounds[feature] > upper:
            continue
        start, stop = node.first_block[feature] + 1, node.first_block[feature + 1]
        for block in range(np.uint32(start), np.uint32(stop)):
            if block_bounds[block] > upper:
                continue
            if node.block_cuts[block, 1] - node.block_cuts[block, 0] > 1:
                cost, cut = _best_inside(node, cursor, side, feature, block, size, min_leaf)
                if cost < best:
                    best, best_feature, best_cut = cost, feature, cut
            if costs[block] < best:
                best, best_feature, best_cut = costs[block], feature, node.block_cuts[block, 1]
            upper = min(upper, best)
    return best + SPLIT_PENALTY, best_feature, best_cut


@inner_kernel
def _best_inside(
    node: Node, cursor: Cursor, side: int, feature: int, block: int, size: int, min_leaf: int
) -> tuple[int, int]:
    """Return the cost and the cut of the best split inside one block."""
    members, heads, tails = cursor.by_row[0], cursor.by_row[1], cursor.by_row[2]
    order, rank, root_rank = node.order[feature], node.rank[feature], node.rank[cursor.place[0]]
    root_cut, n_members = cursor.place[1], 0
    start = node.rows_below[feature, node.block_cuts[block, 0]]
    stop = node.rows_below[feature, node.block_cuts[block, 1]]
    for position in range(np.uint32(start), np.uint32(stop)):
        members[np.uint32(n_members)] = row = order[position]
        n_members += (root_rank[row] >= root_cut) == side
    for group in range(len(node.costs)):
        vector, total = load(cursor.running, group, block - 1), load(cursor.total, group, 0)
        for member in range(n_members - 1):
            vector = plus(vector, load(node.costs, group, members[member]))
            head, tail = least(vector), least(minus(total, vector))
            heads[member] = min(heads[member], head) if group else head
            tails[member] = min(tails[member], tail) if group else tail
    best, cut, below = INFEASIBLE, 0, cursor.by_block[SIZE, block - 1]
    for member in range(n_members - 1):
        row, cost = np.uint32(members[member]), heads[member] + tails[member]
        below += min_leaf > 0 and node.counted[row]
        fits = min_leaf == 0 or min(below, size - below) >= min_leaf
        if cost < best and fits and rank[row] != rank[np.uint32(members[member + 1])]:
            best, cut = cost, rank[row] + 1
    return best, cut
