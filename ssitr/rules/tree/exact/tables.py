"""Deep searches over few-valued columns, from tables of costs and no further look at the rows.

An *item* is one side of a cut, the side toward the feature's rarer end; item 0 holds for every
row. A table of order k holds, for any k items, the costs of the rows for which all hold. A slice
of it is the table of one child, and a difference of two slices that of the other. So it decides
the best tree of depth k. Under `min_leaf` the last group of lanes counts rows.

Rows are first added to a *tally*, under only the rarest item of each feature that they hold.
"""

import numpy as np

from ssitr.arrays import Bools, Ints
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.node import Index, Node
from ssitr.rules.tree.exact.simd import LANES, load, plus, store
from ssitr.rules.tree.exact.table_trees import best_costs
from ssitr.runtime.jit import as_int, kernel


class Tables:
    """Builds the tables, of order 2 or 3, of the two sides of each cut of a node."""

    def __init__(self, node: Node, order: int, min_leaf: int, stop: Bools) -> None:
        self.node, self.order, self.min_leaf, self.stop = node, order, min_leaf, stop
        n_cuts, features = node.n_values - 1, np.arange(len(node.n_values))
        n_highest = len(node.origin) - node.rows_below[features, n_cuts]
        self.rare_when_low = node.rows_below[:, 1] < n_highest
        self.owner = np.append(-1, np.repeat(features, n_cuts))
        self.items, self.n_held = _list_items(node.rank, n_cuts, self.rare_when_low)
        self.stored_at = _stored_at(len(self.owner), order)
        self.costs = node.costs
        if min_leaf > 0:
            counts = node.counted[None, :, None].repeat(LANES, axis=2)
            self.costs = np.concatenate([node.costs, counts])
        self.whole = self._extend(_new_tally(len(self.costs), len(self.stored_at)), node.order[0])

    def cut_costs(self, feature: int) -> Ints:
        """Return the cost of the best tree that starts with each cut, or INFEASIBLE if none may."""
        order, below = self.node.order[feature], self.node.rows_below[feature]
        tally = _new_tally(len(self.costs), len(self.stored_at))
        costs, upward = (
            np.full(self.node.n_values[feature], INFEASIBLE),
            self.rare_when_low[feature],
        )
        for cut in range(1, len(costs))[:: 1 if upward else -1]:
            value = cut - 1 if upward else cut
            side = self._extend(tally, order[below[value] : below[value + 1]])
            if self.stop[0]:
                break
            sides = np.stack([side, self.whole - side], axis=1)
            costs[cut] = min(best_costs(sides, self.min_leaf).sum() + SPLIT_PENALTY, INFEASIBLE)
        return costs

    def _extend(self, tally: Ints, rows: Index) -> Ints:
        """Add rows to a tally, and return the table of all the rows that are in it."""
        n_items = len(self.owner)
        _add_rows(tally, self.costs, rows, self.items, self.n_held, n_items, self.order, self.stop)
        table = tally.take(self.stored_at, axis=1)
        for axis in range(self.order):
            _add_rarer(table.reshape(len(table) * n_items**axis, n_items, -1), self.owner)
        return table.reshape(len(table), *[n_items] * self.order, LANES)


def _stored_at(n_items: int, order: int) -> Ints:
    """Map each cell of a table to the cell of a tally that has its items, falling and unique."""
    items = np.sort(np.indices([n_items] * order).reshape(order, -1), axis=0)
    items[:-1][items[:-1] == items[1:]] = 0
    return np.asarray(n_items ** np.arange(order) @ np.sort(items, axis=0))


@kernel
def _new_tally(n_groups: int, n_cells: int) -> Ints:
    """Allocate in a kernel, because numba aligns its arrays for vectors and numpy does not."""
    return np.zeros((n_groups, n_cells, LANES), np.int64)


@kernel
def _list_items(rank: Index, n_cuts: Ints, rare_when_low: Bools) -> tuple[Index, Ints]:
    """List for each row item 0 and, for each feature, the rarest item that holds, if any."""
    n_features, n_rows = rank.shape
    items, n_held = np.empty((n_rows, n_features + 1), np.uint32), np.empty(n_rows, np.int64)
    for row in range(n_rows):
        items[row, 0], held, items_before = 0, 1, 0
        for feature in range(n_features):
            value = as_int(rank[feature, row])
            rarity = n_cuts[feature] - value if rare_when_low[feature] else value
            items[row, np.uint32(held)] = items_before + rarity
            held, items_before = held + (rarity > 0), items_before + n_cuts[feature]
        n_held[row] = held
    return items, n_held


@kernel
def _add_rows(
    tally: Ints, costs: Ints, rows: Index, items: Index, n_held: Ints,
    n_items: int, order: int, stop: Bools,
) -> None:  # fmt: skip
    """Add each row to the cell of every set of its items: a highest one, and earlier ones."""
    earlier, stride = np.zeros(items.shape[1] ** (order - 1), np.int64), n_items ** (order - 1)
    for group in range(len(costs)):
        for row in rows:
            if stop[0]:
                return
            vector, n_earlier = load(costs, group, row), 1
            store(tally, group, 0, plus(load(tally, group, 0), vector))
            for place in range(1, n_held[row]):
                highest = as_int(items[row, np.uint32(place)])
                for subset in range(n_earlier):
                    cell = highest * stride + earlier[subset]
                    store(tally, group, cell, plus(load(tally, group, cell), vector))
                if order == 2:
                    earlier[np.uint32(n_earlier)], n_earlier = highest, n_earlier + 1
                    continue
                for lower in range(place):
                    earlier[np.uint32(n_earlier)] = highest * n_items + items[row, lower]
                    n_earlier += 1


@kernel
def _add_rarer(table: Ints, owner: Ints) -> None:
    """Along the middle axis, add to each item the rarer items of its feature."""
    for outer in range(len(table)):
        for item in range(len(owner) - 2, 0, -1):
            if owner[item] == owner[item + 1]:
                for inner in range(table.shape[2]):
                    table[outer, item, inner] += table[outer, item + 1, inner]
