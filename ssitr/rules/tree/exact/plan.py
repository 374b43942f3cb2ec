"""A tree as the search passes it around: its splits and its cost."""

from typing import NamedTuple

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.node import Node, last_row_below
from ssitr.rules.tree.exact.stump import NO_SPLIT


class Split(NamedTuple):
    """Send left the rows whose `feature` is at most that of `row`; None stands for a leaf."""

    feature: int
    row: int
    left: "Split | None" = None
    right: "Split | None" = None


class Plan(NamedTuple):
    """A tree with its cost and its first cut, which together rank it among others."""

    cost: int
    feature: int = NO_SPLIT
    cut: int = 0
    split: Split | None = None

    @property
    def rank(self) -> tuple[int, int, int]:
        """The key by which the lowest of several plans is the best."""
        return self.cost, self.feature, self.cut


def better(first: Plan, second: Plan) -> Plan:
    """Return the cheaper plan; in a tie, the one with the lower feature, then the lower cut."""
    return second if second.rank < first.rank else first


def joined(
    node: Node, cost: int, feature: int, cut: int, left: Split | None, right: Split | None
) -> Plan:
    """Return the plan that makes a cut and then follows two subtrees."""
    return Plan(cost, feature, cut, Split(feature, last_row_below(node, feature, cut), left, right))


def stump_split(node: Node, feature: int, cut: int) -> Split | None:
    """Return a split with two leaves, or a leaf."""
    return None if feature == NO_SPLIT else Split(feature, last_row_below(node, feature, cut))


def recorded(node: Node, record: Ints) -> Plan:
    """Read a record of the search at depth 2."""
    cost, feature, cut, *children = record.tolist()
    if feature == NO_SPLIT:
        return Plan(cost)
    return joined(
        node, cost, feature, cut, stump_split(node, *children[:2]), stump_split(node, *children[2:])
    )
