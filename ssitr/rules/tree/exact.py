"""The exact search at any depth: branch and bound on the first cut, and recursion below it."""

from functools import partial, reduce

import numpy as np

from ssitr.arrays import Ints
from ssitr.rules.tree.costs import NEVER, SPLIT_COST
from ssitr.rules.tree.crew import Crew
from ssitr.rules.tree.effort import suits_tables
from ssitr.rules.tree.marks import (
    CUT,
    LEFT_FLOOR,
    RIGHT_FLOOR,
    UNTRIED,
    end_marks,
    floor_columns,
    outlook,
    relaxed_sizes,
    subdivide,
)
from ssitr.rules.tree.node import LEFT, RIGHT, Node, child_node
from ssitr.rules.tree.plan import Plan, better, joined, recorded, stump_split
from ssitr.rules.tree.stump import NO_SPLIT, best_one_level
from ssitr.rules.tree.tables import Tables
from ssitr.rules.tree.threads import two_levels_on_threads
from ssitr.rules.tree.two_levels import best_two_levels, leaf_cost


def best_plan(
    node: Node,
    depth: int,
    min_leaf: int,
    crew: Crew,
    floors: Ints | None = None,
    ceiling: int = NEVER,
) -> tuple[Plan, int]:
    """Return the best plan found, and a cost that no tree goes below.

    The two costs are equal unless the crew was stopped. `floors` are as in `best_two_levels`.
    If no tree costs less than `ceiling`, the plan is only a placeholder with that cost.
    """
    if depth == 2 and not crew.watched:
        floors = np.zeros_like(node.n_values) if floors is None else floors
        plan = recorded(node, best_two_levels(node, min_leaf, floors, ceiling, crew.stop))
        return plan, 0 if crew.stop[0] else plan.cost
    leaf = Plan(min(leaf_cost(node), ceiling))
    if depth == 0 or leaf.cost <= SPLIT_COST:
        return leaf, leaf.cost
    if depth <= 2:
        cost, feature, cut = best_one_level(node, min_leaf)
        stump = Plan(cost, feature, cut, stump_split(node, feature, cut))
        return (stump, cost) if depth == 1 else two_levels_on_threads(node, min_leaf, crew, stump)
    if suits_tables(node.n_values, len(node.origin), len(node.costs), depth):
        return _by_tables(node, depth, min_leaf, crew, leaf)
    return _Halving(node, depth, min_leaf, crew, leaf).run()


def _by_tables(node: Node, depth: int, min_leaf: int, crew: Crew, leaf: Plan) -> tuple[Plan, int]:
    """Price every first cut from tables, and then find the subtrees of the best one."""
    [tables] = crew.run([partial(Tables, node, depth - 1, min_leaf, crew.stop)])

    def best_cut(feature: int) -> Plan:
        costs = tables.cut_costs(feature)
        return Plan(int(costs.min()), feature, int(costs.argmin()))

    def subtree(side: int) -> tuple[int, Plan]:
        child = child_node(node, best.feature, best.cut, side)
        return side, best_plan(child, depth - 1, min_leaf, crew.alone())[0]

    tasks = [partial(best_cut, feature) for feature in range(len(node.n_values))]
    best = reduce(better, crew.run(tasks), leaf)
    if best.feature != NO_SPLIT:
        (_, left), (_, right) = sorted(crew.run(partial(subtree, side) for side in (LEFT, RIGHT)))
        cost = left.cost + right.cost + SPLIT_COST
        best = better(leaf, joined(node, cost, best.feature, best.cut, left.split, right.split))
    return best, 0 if crew.stop[0] else best.cost


class _Halving:
    """Branch and bound in which each mark is a task that solves two shallower problems.

    Plans have a total order, so the order in which tasks finish cannot change the best.
    """

    def __init__(self, node: Node, depth: int, min_leaf: int, crew: Crew, best: Plan) -> None:
        self.node, self.depth, self.min_leaf = node, depth, min_leaf
        self.crew, self.best = crew, best
        self.marks = [end_marks(node, feature, min_leaf) for feature in range(len(node.n_values))]

    def run(self) -> tuple[Plan, int]:
        """Halve every gap that is still open, until none is."""
        while not self.crew.stop[0]:
            tasks = []
            for feature, marks in enumerate(self.marks):
                self.marks[feature] = marks = subdivide(
                    marks, feature, len(self.marks), self.best.rank, 2
                )
                untried = (marks[:, LEFT_FLOOR] == UNTRIED).nonzero()[0].tolist()
                tasks += [partial(self._try_mark, feature, marks, mark) for mark in untried]
            if not tasks:
                break
            for plan in self.crew.run(tasks):
                self.best = better(self.best, plan)
        floors = [outlook(marks)[0] for marks in self.marks] if self.crew.stop[0] else []
        return self.best, min([self.best.cost, *floors])

    def _try_mark(self, feature: int, marks: Ints, mark: int) -> Plan:
        """Fill in a mark's floors, and return the better of its plan and the best so far.

        A side's floor need only be high enough to rule out the gap that it bounds.
        """
        cut, crew, best = int(marks[mark, CUT]), self.crew.alone(), self.best
        known = int(marks[mark - 1, LEFT_FLOOR]), int(marks[mark + 1, RIGHT_FLOOR])
        if crew.stop[0] or sum(known) + SPLIT_COST > best.cost:
            marks[mark, LEFT_FLOOR], marks[mark, RIGHT_FLOOR] = known
            return best
        sizes = relaxed_sizes(self.node, feature, marks, mark, self.min_leaf)
        floors = [marks[mark, floor_columns(marks, side)] for side in (LEFT, RIGHT)]

        def solve(side: int, min_leaf: int, floors: Ints, other_cost: int) -> Plan:
            child, ceiling = child_node(self.node, feature, cut, side), best.cost - other_cost
            return best_plan(child, self.depth - 1, min_leaf, crew, floors, ceiling)[0]

        plans = [solve(side, sizes[side], floors[side], known[1 - side]) for side in (LEFT, RIGHT)]
        if not crew.stop[0]:
            marks[mark, LEFT_FLOOR], marks[mark, RIGHT_FLOOR] = (plan.cost for plan in plans)
        for side in (LEFT, RIGHT):
            if sizes[side] < self.min_leaf and plans[LEFT].cost + plans[RIGHT].cost < best.cost:
                plans[side] = solve(side, self.min_leaf, floors[side].copy(), plans[1 - side].cost)
        left, right = plans
        cost = left.cost + right.cost + SPLIT_COST
        if cost > best.cost:
            return best
        return joined(self.node, cost, feature, cut, left.split, right.split)
