"""The exact search at any depth: branch and bound on the first cut, and recursion below it."""

from collections.abc import Callable
from functools import partial

from ssitr.arrays import Ints
from ssitr.tree import two_levels
from ssitr.tree.costs import SPLIT_COST
from ssitr.tree.crew import Crew
from ssitr.tree.marks import (
    CUT,
    LEFT_FLOOR,
    RIGHT_FLOOR,
    UNTRIED,
    end_marks,
    lowest_floor,
    relaxed_sizes,
    subdivide,
)
from ssitr.tree.node import LEFT, RIGHT, Node, child_node
from ssitr.tree.plan import Plan, better, joined, recorded, stump_split
from ssitr.tree.stump import NO_SPLIT, best_stump, new_cursor

_DEEP_PARTS = 4


def best_plan(node: Node, depth: int, min_leaf: int, crew: Crew) -> tuple[Plan, int]:
    """Return the best plan found, and a cost that no tree goes below.

    The two costs are equal unless the crew was stopped.
    """
    leaf = Plan(two_levels.leaf_cost(node))
    if depth == 0 or leaf.cost <= SPLIT_COST:
        return leaf, leaf.cost
    if depth == 1:
        cost, feature, row = best_stump(node, new_cursor(node), RIGHT, min_leaf)
        cut = 0 if feature == NO_SPLIT else node.rank[feature, (node.origin == row).argmax()] + 1
        return Plan(cost, feature, int(cut), stump_split(feature, row)), cost
    if depth == 2 and crew.pool is None:
        plan = recorded(node, two_levels.best_two_levels(node, min_leaf, crew.stop))
        return plan, 0 if crew.stop[0] else plan.cost
    return _Search(node, depth, min_leaf, crew, leaf).run()


class _Search:
    """Rounds of marks over all features. What a round tries never depends on the threads."""

    def __init__(self, node: Node, depth: int, min_leaf: int, crew: Crew, best: Plan) -> None:
        self.node, self.depth, self.min_leaf = node, depth, min_leaf
        self.crew, self.best = crew, best
        self.marks = [end_marks(node, feature, min_leaf) for feature in range(len(node.n_values))]

    def run(self) -> tuple[Plan, int]:
        while not self.crew.stopped() and (tasks := self._next_round()):
            for plan in self.crew.run(tasks):
                self.best = better(self.best, plan)
        if not self.crew.stop[0]:
            return self.best, self.best.cost
        return self.best, min(self.best.cost, *map(lowest_floor, self.marks))

    def _next_round(self) -> list[Callable[[], Plan]]:
        parts = two_levels.MOST_PARTS if self.depth == 2 else _DEEP_PARTS
        tasks: list[Callable[[], Plan]] = []
        for feature, marks in enumerate(self.marks):
            self.marks[feature] = finer = subdivide(marks, feature, self.best.rank, parts)
            if len(finer) == len(marks):
                continue
            if self.depth == 2:
                tasks.append(partial(self._sweep, feature, finer))
            else:
                untried = (finer[:, LEFT_FLOOR] == UNTRIED).nonzero()[0].tolist()
                tasks += [partial(self._try, feature, finer, mark) for mark in untried]
        return tasks

    def _sweep(self, feature: int, marks: Ints) -> Plan:
        node, record = self.node, two_levels.new_record(*self.best.rank)
        cursor = new_cursor(node)
        two_levels.sweep(node, cursor, feature, marks, self.min_leaf, record, self.crew.stop)
        return better(self.best, recorded(node, record))

    def _try(self, feature: int, marks: Ints, mark: int) -> Plan:
        """Fill in one mark, and return its plan if that beats the best before this round."""
        cut, crew = int(marks[mark, CUT]), self.crew.alone()
        if crew.stopped():
            return self.best
        sizes = relaxed_sizes(self.node, feature, marks, mark, self.min_leaf)

        def solve(side: int, min_leaf: int) -> Plan:
            child = child_node(self.node, feature, cut, side)
            return best_plan(child, self.depth - 1, min_leaf, crew)[0]

        plans = [solve(side, sizes[side]) for side in (LEFT, RIGHT)]
        floors = plans[LEFT].cost, plans[RIGHT].cost
        for side in (LEFT, RIGHT):
            if plans[LEFT].cost + plans[RIGHT].cost + SPLIT_COST > self.best.cost:
                break
            if sizes[side] < self.min_leaf:
                plans[side] = solve(side, self.min_leaf)
        if not crew.stop[0]:
            marks[mark, LEFT_FLOOR], marks[mark, RIGHT_FLOOR] = floors
        left, right = plans
        cost = left.cost + right.cost + SPLIT_COST
        if cost > self.best.cost:
            return self.best
        return joined(self.node, cost, feature, cut, left.split, right.split)
