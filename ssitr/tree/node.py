"""The rows that reach a node, sorted by each feature and summed in blocks."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ssitr.arrays import Bools, Floats, Ints
from ssitr.jit import kernel
from ssitr.tree.lanes import LANES, load, plus, store

Index: TypeAlias = NDArray[np.uint32]

LEFT, RIGHT = 0, 1
_BLOCK_ROWS_PER_ROOT_N = 0.5


class Node(NamedTuple):
    """A set of rows. A *cut* k of a feature sends its k lowest distinct values to the left.

    A *block* is a run of a feature's distinct values. A common value is a block by itself, so
    a few-valued column is a plain histogram. Blocks are numbered through all features.
    """

    costs: Ints  # (groups, rows, lanes)
    counted: Bools  # (rows,): whether the row counts toward the size of a leaf
    origin: Index  # (rows,): the row's position in the data
    order: Index  # (features, rows): the rows by increasing value
    rank: Index  # (features, rows): the number of distinct values below the row's
    n_values: Ints  # (features,)
    rows_below: Index  # (features, cuts): the rows to the left of each cut
    block: Index  # (rows, features)
    first_block: Ints  # (features + 1,)
    block_cuts: Ints  # (blocks, 2): the cuts before and after each block
    block_costs: Ints  # (groups, blocks, lanes)
    block_sizes: Ints  # (blocks,): counted rows


def root_node(X: Floats, costs: Ints, counted: Bools) -> Node:
    """Sort the data, once for the whole search."""
    order, rank = np.empty((2, *X.T.shape), np.uint32)
    for feature, column in enumerate(X.T):
        values = np.ascontiguousarray(column)
        _rank_values(values, values.argsort(), order[feature], rank[feature])
    return _index(costs, counted, np.arange(len(X), dtype=np.uint32), order, rank)


@kernel
def child_node(node: Node, feature: int, cut: int, side: int) -> Node:
    """Return the rows on one side of a cut, without sorting again."""
    n_features, n_parent = node.order.shape
    start, stop = span(node, feature, cut, side)
    n_rows = stop - start
    costs = np.empty((len(node.costs), n_rows, LANES), np.int64)
    counted, origin = np.empty(n_rows, np.bool_), np.empty(n_rows, np.uint32)
    renamed = np.empty(n_parent, np.uint32)
    for position in range(n_parent):
        row, new = node.order[feature, position], position - start
        renamed[row] = new if 0 <= new < n_rows else n_rows
        if 0 <= new < n_rows:
            counted[new], origin[new] = node.counted[row], node.origin[row]
            for group in range(len(costs)):
                store(costs, group, new, load(node.costs, group, row))
    order = np.empty((n_features, n_rows), np.uint32)
    rank = np.empty((n_features, n_rows), np.uint32)
    kept = np.empty(n_rows + 1, np.uint32)
    for other in range(n_features):
        n_kept = 0
        for position in range(n_parent):
            kept[n_kept] = row = node.order[other, position]
            n_kept += renamed[row] < n_rows
        below, previous = -1, -1
        for position in range(n_rows):
            row = kept[position]
            below += node.rank[other, row] != previous
            previous = node.rank[other, row]
            order[other, position], rank[other, renamed[row]] = renamed[row], below
    return _index(costs, counted, origin, order, rank)


@kernel
def span(node: Node, feature: int, cut: int, side: int) -> tuple[int, int]:
    """Return where one side of a cut starts and stops in the feature's order."""
    below = int(node.rows_below[feature, cut])
    return (0, below) if side == LEFT else (below, len(node.origin))


@kernel
def last_row_below(node: Node, feature: int, cut: int) -> int:
    """Return the position in the data of a row with the greatest value left of the cut."""
    return int(node.origin[node.order[feature, node.rows_below[feature, cut] - 1]])


@kernel
def _rank_values(values: Floats, by_value: Ints, order: Index, rank: Index) -> None:
    below, previous = 0, values[by_value[0]]
    for position in range(len(values)):
        row = by_value[position]
        below += values[row] != previous
        order[position], rank[row], previous = row, below, values[row]


@kernel
def _index(costs: Ints, counted: Bools, origin: Index, order: Index, rank: Index) -> Node:
    n_features, n_rows = order.shape
    n_values = np.empty(n_features, np.int64)
    rows_below = np.empty((n_features, n_rows + 1), np.uint32)
    for feature in range(n_features):
        n_values[feature] = rank[feature, order[feature, n_rows - 1]] + 1
        rows_below[feature, 0] = 0
        for position in range(n_rows):
            rows_below[feature, rank[feature, order[feature, position]] + 1] = position + 1
    first_block, block_cuts = _draw_blocks(n_values, rows_below, n_rows)
    block = np.empty((n_rows, n_features), np.uint32)
    block_costs = np.empty((len(costs), len(block_cuts), LANES), np.int64)
    block_sizes = np.empty(len(block_cuts), np.int64)
    for feature in range(n_features):
        for this in range(first_block[feature], first_block[feature + 1]):
            start = rows_below[feature, block_cuts[this, 0]]
            stop = rows_below[feature, block_cuts[this, 1]]
            size = 0
            for position in range(start, stop):
                block[order[feature, position], feature] = this
                size += counted[order[feature, position]]
            block_sizes[this] = size
            for group in range(len(costs)):
                total = load(costs, group, order[feature, start])
                for position in range(start + 1, stop):
                    total = plus(total, load(costs, group, order[feature, position]))
                store(block_costs, group, this, total)
    return Node(
        costs, counted, origin, order, rank, n_values, rows_below,
        block, first_block, block_cuts, block_costs, block_sizes,
    )  # fmt: skip


@kernel
def _draw_blocks(n_values: Ints, rows_below: Index, n_rows: int) -> tuple[Ints, Ints]:
    most_rows = int(_BLOCK_ROWS_PER_ROOT_N * n_rows**0.5) + 1
    first_block = np.empty(len(n_values) + 1, np.int64)
    block_cuts = np.empty((len(n_values) * (2 * n_rows // most_rows + 2), 2), np.int64)
    first_block[0] = n_blocks = 0
    for feature in range(len(n_values)):
        start = 0
        for cut in range(1, n_values[feature] + 1):
            full = rows_below[feature, start] + most_rows
            if cut == n_values[feature] or rows_below[feature, cut + 1] > full:
                block_cuts[n_blocks, 0], block_cuts[n_blocks, 1] = start, cut
                n_blocks, start = n_blocks + 1, cut
        first_block[feature + 1] = n_blocks
    return first_block, block_cuts[:n_blocks]
