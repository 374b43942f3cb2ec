"""The exact search at depth 2, in which deeper searches spend nearly all their time."""

import numpy as np

from ssitr.arrays import Bools, Ints
from ssitr.rules.tree.costs import NEVER, SPLIT_COST, WORST_COST
from ssitr.rules.tree.cursor import Cursor, move, new_cursor
from ssitr.rules.tree.marks import (
    CUT,
    LEFT_EXTRA,
    LEFT_FLOOR,
    UNTRIED,
    end_marks,
    floor_columns,
    outlook,
    relaxed_sizes,
    subdivide,
)
from ssitr.rules.tree.node import LEFT, Node
from ssitr.rules.tree.pricing import lowest
from ssitr.rules.tree.stump import NO_SPLIT, best_one_level, best_stump
from ssitr.runtime.jit import inner_kernel, kernel

_FIRST_PARTS, _MOST_PARTS = 8, 16
_FINISHED = 2 * NEVER


@kernel
def new_record(cost: int, feature: int, cut: int) -> Ints:
    """Return a record of a tree: its cost, feature and cut, then each child's feature and cut."""
    record = np.empty(7, np.int64)
    record[0], record[1], record[2] = cost, feature, cut
    record[3] = record[4] = record[5] = record[6] = NO_SPLIT
    return record


@kernel
def leaf_cost(node: Node) -> int:
    """Return the cost of giving every row the best single action."""
    best = NEVER
    for group in range(len(node.costs)):
        for lane in range(node.costs.shape[2]):
            cost = 0
            for block in range(node.first_block[1]):
                cost += node.block_costs[group, block, lane]
            best = min(best, cost)
    return best


@kernel
def best_two_levels(node: Node, min_leaf: int, floors: Ints, ceiling: int, stop: Bools) -> Ints:
    """Return the record of the best tree: by always refining the most promising feature.

    `floors` holds for each feature a cost that no tree with that first split goes below. They
    are used to skip features, and are raised so that they hold for any superset of the rows.
    Trees that cost `ceiling` or more are ignored.
    """
    stump_cost, feature, cut = best_one_level(node, min_leaf)
    if stump_cost >= ceiling:
        feature, cut = NO_SPLIT, 0
    record = new_record(min(stump_cost, ceiling), feature, cut)
    cursor, n_features = new_cursor(node), len(floors)
    marks = [end_marks(node, feature, min_leaf) for feature in range(n_features)]
    promise = np.empty(n_features, np.int64)
    for feature in range(n_features):
        promise[feature] = floors[feature] + floors[feature] // _FIRST_PARTS
    while not stop[0]:
        feature = lowest(promise)
        if promise[feature] == _FINISHED:
            break
        promise[feature], before = _FINISHED, marks[feature]
        if floors[feature] <= record[0]:
            marks[feature] = after = refine(node, cursor, feature, before, min_leaf, record, stop)
            if len(after) > len(before):
                floor, promise[feature] = outlook(after)
                floors[feature] = max(floors[feature], min(floor, stump_cost))
    return record


@kernel
def refine(
    node: Node, cursor: Cursor, feature: int, marks: Ints, min_leaf: int, record: Ints, stop: Bools
) -> Ints:
    """Subdivide the gaps that could beat `record`, try the new marks, and return all marks."""
    best, parts = (
        (record[0], record[1], record[2]),
        _FIRST_PARTS if len(marks) == 2 else _MOST_PARTS,
    )
    marks = subdivide(marks, feature, len(node.n_values), best, parts)
    backward = cursor.place[0] == feature and cursor.place[1] > marks[len(marks) // 2, CUT]
    for step in range(len(marks)):
        mark = len(marks) - 1 - step if backward else step
        if marks[mark, LEFT_FLOOR] == UNTRIED and not stop[0]:
            _try_mark(node, cursor, feature, marks, mark, min_leaf, record)
    return marks


@inner_kernel
def _try_mark(
    node: Node, cursor: Cursor, feature: int, marks: Ints, mark: int, min_leaf: int, record: Ints
) -> None:
    """Find both sides' floors, and then their legal stumps if those could beat `record`."""
    cut, spare = marks[mark, CUT], cursor.by_feature
    move(node, cursor, feature, cut, min_leaf)
    sizes = relaxed_sizes(node, feature, marks, mark, min_leaf)
    left = right = (0, 0, 0)
    for turn in range(4):
        side, relaxed = turn % 2, turn < 2
        if relaxed or (sizes[side] < min_leaf and left[0] + right[0] < record[0]):
            floors = marks[mark, floor_columns(marks, side)]
            for other in range(len(floors)):
                spare[other] = floors[other]
            stump = best_stump(node, cursor, side, sizes[side] if relaxed else min_leaf, spare)
            left, right = (stump, right) if side == LEFT else (left, stump)
            if relaxed:
                marks[mark, LEFT_FLOOR + side] = stump[0]
                extra = min(spare[lowest(spare)] - stump[0], WORST_COST)
                marks[mark, LEFT_EXTRA + side] = max(extra, 0)
                for other in range(len(floors)):
                    floors[other] = spare[other]
    cost = left[0] + right[0] + SPLIT_COST
    if (cost, feature, cut) < (record[0], record[1], record[2]):
        record[0], record[1], record[2] = cost, feature, cut
        record[3], record[4], record[5], record[6] = left[1], left[2], right[1], right[2]
