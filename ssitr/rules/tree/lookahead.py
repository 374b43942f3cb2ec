"""Deep trees, built from the top by exact searches of a few levels."""

from ssitr.rules.tree.costs import SPLIT_COST
from ssitr.rules.tree.crew import Crew
from ssitr.rules.tree.exact import best_plan
from ssitr.rules.tree.node import LEFT, RIGHT, Node, child_node
from ssitr.rules.tree.plan import Plan, better, joined
from ssitr.rules.tree.stump import NO_SPLIT

HORIZON = 2


def lookahead_plan(
    node: Node, depth: int, min_leaf: int, crew: Crew, horizon: int = HORIZON
) -> Plan:
    """Make the first cut of the best tree of `horizon` levels, and repeat on both sides.

    A horizon of 1 gives the greedy tree, which replaces any subtree that it beats.
    """
    if horizon > 1:
        greedy = lookahead_plan(node, depth, min_leaf, crew, horizon=1)
        if crew.stop[0]:
            return greedy
    plan, _ = best_plan(node, min(depth, horizon), min_leaf, crew)
    if depth > horizon and plan.feature != NO_SPLIT and not crew.status.abandoned:
        children = (child_node(node, plan.feature, plan.cut, side) for side in (LEFT, RIGHT))
        left, right = (
            lookahead_plan(child, depth - 1, min_leaf, crew, horizon) for child in children
        )
        cost = left.cost + right.cost + SPLIT_COST
        plan = better(plan, joined(node, cost, plan.feature, plan.cut, left.split, right.split))
    return better(plan, greedy) if horizon > 1 else plan
