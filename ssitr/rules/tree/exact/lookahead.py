"""Deep trees, built from the top by exact searches of a few levels."""

from ssitr.rules.tree.exact.costs import SPLIT_PENALTY
from ssitr.rules.tree.exact.node import LEFT, RIGHT, Node, child_node
from ssitr.rules.tree.exact.plan import Plan, better, joined
from ssitr.rules.tree.exact.recursion import best_plan
from ssitr.rules.tree.exact.stump import NO_SPLIT
from ssitr.rules.tree.exact.workers import Workers

HORIZON = 2


def lookahead_plan(
    node: Node, depth: int, min_leaf: int, workers: Workers, horizon: int = HORIZON
) -> Plan:
    """Make the first cut of the best tree of `horizon` levels, and repeat on both sides.

    A horizon of 1 gives the greedy tree, which replaces any subtree that it beats.
    """
    if horizon > 1:
        greedy = lookahead_plan(node, depth, min_leaf, workers, horizon=1)
        if workers.stop[0]:
            return greedy
    plan, _ = best_plan(node, min(depth, horizon), min_leaf, workers)
    if depth > horizon and plan.feature != NO_SPLIT and not workers.pool.closed[0]:
        children = (child_node(node, plan.feature, plan.cut, side) for side in (LEFT, RIGHT))
        left, right = (
            lookahead_plan(child, depth - 1, min_leaf, workers, horizon) for child in children
        )
        cost = left.cost + right.cost + SPLIT_PENALTY
        plan = better(plan, joined(node, cost, plan.feature, plan.cut, left.split, right.split))
    return better(plan, greedy) if horizon > 1 else plan
