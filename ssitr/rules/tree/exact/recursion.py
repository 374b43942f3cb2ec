"""The exact search at any depth: branch and bound on the first cut, and recursion below it."""

from functools import partial, reduce

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.effort import suits_tables
from ssitr.rules.tree.exact.bounds import (
    CUT,
    LEFT_BOUND,
    RIGHT_BOUND,
    UNTRIED,
    bound_and_priority,
    bound_columns,
    initial_grid,
    relaxed_sizes,
    subdivide,
)
from ssitr.rules.tree.exact.costs import INFEASIBLE, SPLIT_PENALTY
from ssitr.rules.tree.exact.intervals import two_levels_on_threads
from ssitr.rules.tree.exact.node import LEFT, RIGHT, Node, child_node, leaf_cost
from ssitr.rules.tree.exact.plan import Plan, better, joined, recorded, stump_split
from ssitr.rules.tree.exact.stump import NO_SPLIT, best_one_level
from ssitr.rules.tree.exact.tables import Tables
from ssitr.rules.tree.exact.two_levels import best_two_levels
from ssitr.rules.tree.exact.workers import Workers


def best_plan(
    node: Node,
    depth: int,
    min_leaf: int,
    workers: Workers,
    bounds: Ints | None = None,
    upper: int = INFEASIBLE,
) -> tuple[Plan, int]:
    """Return the best plan found, and a cost that no tree goes below.

    The two costs are equal unless the workers were stopped. `bounds` are as in `best_two_levels`.
    If no tree costs less than `upper`, the plan is only a placeholder with that cost.
    """
    if depth == 2 and not workers.on_step:
        bounds = np.zeros_like(node.n_values) if bounds is None else bounds
        start = best_one_level(node, min_leaf)
        plan = recorded(node, best_two_levels(node, start, min_leaf, bounds, upper, workers.stop))
        return plan, 0 if workers.stop[0] else plan.cost
    leaf = Plan(min(leaf_cost(node), upper))
    if depth == 0 or leaf.cost <= SPLIT_PENALTY:
        return leaf, leaf.cost
    if depth <= 2:
        cost, feature, cut = best_one_level(node, min_leaf)
        stump = Plan(cost, feature, cut, stump_split(node, feature, cut))
        return (
            (stump, cost) if depth == 1 else two_levels_on_threads(node, min_leaf, workers, stump)
        )
    if suits_tables(node.n_values, len(node.origin), len(node.costs), depth):
        return _by_tables(node, depth, min_leaf, workers, leaf)
    return _Bisection(node, depth, min_leaf, workers, leaf).run()


def _by_tables(
    node: Node, depth: int, min_leaf: int, workers: Workers, leaf: Plan
) -> tuple[Plan, int]:
    """Evaluate every first cut from tables, and then find the subtrees of the best one."""
    [tables] = workers.run([partial(Tables, node, depth - 1, min_leaf, workers.stop)])

    def best_cut(feature: int) -> Plan:
        costs = tables.cut_costs(feature)
        return Plan(int(costs.min()), feature, int(costs.argmin()))

    def subtree(side: int) -> tuple[int, Plan]:
        child = child_node(node, best.feature, best.cut, side)
        return side, best_plan(child, depth - 1, min_leaf, workers.alone())[0]

    tasks = [partial(best_cut, feature) for feature in range(len(node.n_values))]
    best = reduce(better, workers.run(tasks), leaf)
    if best.feature != NO_SPLIT:
        (_, left), (_, right) = sorted(
            workers.run(partial(subtree, side) for side in (LEFT, RIGHT))
        )
        cost = left.cost + right.cost + SPLIT_PENALTY
        best = better(leaf, joined(node, cost, best.feature, best.cut, left.split, right.split))
    return best, 0 if workers.stop[0] else best.cost


class _Bisection:
    """Branch and bound in which each point is a task that solves two shallower problems.

    Plans have a total order, so the order in which tasks finish cannot change the best.
    """

    def __init__(self, node: Node, depth: int, min_leaf: int, workers: Workers, best: Plan) -> None:
        self.node, self.depth, self.min_leaf = node, depth, min_leaf
        self.workers, self.best = workers, best
        self.grids = [
            initial_grid(node, feature, min_leaf) for feature in range(len(node.n_values))
        ]

    def run(self) -> tuple[Plan, int]:
        """Halve every gap that is still open, until none is."""
        while not self.workers.stop[0]:
            tasks = []
            for feature, grid in enumerate(self.grids):
                self.grids[feature] = grid = subdivide(
                    grid, feature, len(self.grids), self.best.rank, 2
                )
                untried = (grid[:, LEFT_BOUND] == UNTRIED).nonzero()[0].tolist()
                tasks += [partial(self._evaluate_cut, feature, grid, point) for point in untried]
            if not tasks:
                break
            for plan in self.workers.run(tasks):
                self.best = better(self.best, plan)
        bounds = (
            [bound_and_priority(grid)[0] for grid in self.grids] if self.workers.stop[0] else []
        )
        return self.best, min([self.best.cost, *bounds])

    def _evaluate_cut(self, feature: int, grid: Ints, point: int) -> Plan:
        """Fill in a point's bounds, and return the better of its plan and the best so far.

        A side's bound need only be high enough to rule out the gap that it bounds.
        """
        cut, workers, best = int(grid[point, CUT]), self.workers.alone(), self.best
        known = int(grid[point - 1, LEFT_BOUND]), int(grid[point + 1, RIGHT_BOUND])
        if workers.stop[0] or sum(known) + SPLIT_PENALTY > best.cost:
            grid[point, LEFT_BOUND], grid[point, RIGHT_BOUND] = known
            return best
        sizes = relaxed_sizes(self.node, feature, grid, point, self.min_leaf)
        bounds = [grid[point, bound_columns(grid, side)] for side in (LEFT, RIGHT)]

        def solve(side: int, min_leaf: int, bounds: Ints, other_cost: int) -> Plan:
            child, upper = child_node(self.node, feature, cut, side), best.cost - other_cost
            return best_plan(child, self.depth - 1, min_leaf, workers, bounds, upper)[0]

        plans = [solve(side, sizes[side], bounds[side], known[1 - side]) for side in (LEFT, RIGHT)]
        if not workers.stop[0]:
            grid[point, LEFT_BOUND], grid[point, RIGHT_BOUND] = (plan.cost for plan in plans)
        for side in (LEFT, RIGHT):
            if sizes[side] < self.min_leaf and plans[LEFT].cost + plans[RIGHT].cost < best.cost:
                plans[side] = solve(side, self.min_leaf, bounds[side].copy(), plans[1 - side].cost)
        left, right = plans
        cost = left.cost + right.cost + SPLIT_PENALTY
        if cost > best.cost:
            return best
        return joined(self.node, cost, feature, cut, left.split, right.split)
