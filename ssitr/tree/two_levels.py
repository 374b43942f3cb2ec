"""The exact search at depth 2, in which deeper searches spend nearly all their time."""

import numpy as np

from ssitr.arrays import Bools, Ints
from ssitr.jit import kernel
from ssitr.tree.costs import NEVER, SPLIT_COST
from ssitr.tree.marks import (
    CUT,
    LEFT_FLOOR,
    RIGHT_FLOOR,
    UNTRIED,
    end_marks,
    relaxed_sizes,
    subdivide,
)
from ssitr.tree.node import LEFT, RIGHT, Node
from ssitr.tree.stump import NO_SPLIT, Cursor, best_stump, move, new_cursor

FIRST_PARTS, MOST_PARTS = 8, 16


@kernel
def new_record(cost: int, feature: int, cut: int) -> Ints:
    """Return a record of a tree: its cost, feature and cut, then each child's feature and row."""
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
def sweep(
    node: Node, cursor: Cursor, feature: int, marks: Ints, min_leaf: int, record: Ints, stop: Bools
) -> int:
    """Try a feature's untried marks, update `record`, and return the least sum of floors."""
    lowest = NEVER
    backward = cursor.place[0] == feature and cursor.place[1] > marks[len(marks) // 2, CUT]
    for step in range(len(marks)):
        mark = len(marks) - 1 - step if backward else step
        if marks[mark, LEFT_FLOOR] != UNTRIED or stop[0]:
            continue
        cut = marks[mark, CUT]
        move(node, cursor, feature, cut, min_leaf)
        left_size, right_size = relaxed_sizes(node, feature, marks, mark, min_leaf)
        left = best_stump(node, cursor, np.int64(LEFT), left_size)
        right = best_stump(node, cursor, np.int64(RIGHT), right_size)
        marks[mark, LEFT_FLOOR], marks[mark, RIGHT_FLOOR] = left[0], right[0]
        lowest = min(lowest, left[0] + right[0])
        if left_size < min_leaf and left[0] + right[0] < record[0]:
            left = best_stump(node, cursor, np.int64(LEFT), min_leaf)
        if right_size < min_leaf and left[0] + right[0] < record[0]:
            right = best_stump(node, cursor, np.int64(RIGHT), min_leaf)
        cost = left[0] + right[0] + SPLIT_COST
        if (cost, feature, cut) < (record[0], record[1], record[2]):
            record[0], record[1], record[2] = cost, feature, cut
            record[3], record[4], record[5], record[6] = left[1], left[2], right[1], right[2]
    return lowest


@kernel
def best_two_levels(node: Node, min_leaf: int, stop: Bools) -> Ints:
    """Return the record of the best tree: glance at each feature, then finish the best first."""
    record = new_record(leaf_cost(node), np.int64(NO_SPLIT), np.int64(0))
    cursor, n_features = new_cursor(node), len(node.n_values)
    marks = [end_marks(node, feature, min_leaf) for feature in range(n_features)]
    promise = np.empty(n_features, np.int64)
    for turn in range(2 * n_features):
        glancing = turn < n_features
        feature = turn if glancing else np.argmin(promise)
        while not stop[0]:
            best = (record[0], record[1], record[2])
            finer = subdivide(
                marks[feature], feature, best, FIRST_PARTS if glancing else MOST_PARTS
            )
            done = glancing or len(finer) == len(marks[feature])
            marks[feature] = finer
            lowest = sweep(node, cursor, feature, finer, min_leaf, record, stop)
            promise[feature] = lowest if glancing else NEVER + 1
            if done:
                break
    return record
