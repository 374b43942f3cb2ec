"""A long search at depth 2, shared among threads."""

import heapq
import threading
from dataclasses import dataclass, field
from functools import cache, partial

from ssitr.arrays import Ints
from ssitr.rules.tree.crew import Crew
from ssitr.rules.tree.cursor import new_cursor
from ssitr.rules.tree.marks import BY_FEATURE, end_marks, outlook
from ssitr.rules.tree.node import Node
from ssitr.rules.tree.plan import Plan, better, recorded
from ssitr.rules.tree.two_levels import new_record, refine

_FEWEST_GAPS = 16
_MOST_COLUMNS = 70


@dataclass(order=True)
class _Stretch:
    """A run of one feature's marks, which can be refined apart from all others."""

    promise: int
    feature: int
    marks: Ints = field(compare=False)


def two_levels_on_threads(node: Node, min_leaf: int, crew: Crew, best: Plan) -> tuple[Plan, int]:
    """Improve on the `best` stump, and return that plan and a cost that no tree goes below.

    Each free thread gets the most promising stretch.
    """
    features = range(len(node.n_values))
    waiting = [_Stretch(0, feature, end_marks(node, feature, min_leaf)) for feature in features]

    cursor_of = cache(lambda thread: new_cursor(node))

    def advance(stretch: _Stretch) -> tuple[Plan, list[_Stretch]]:
        feature, record = stretch.feature, new_record(*(known := best).rank)
        cursor = cursor_of(threading.get_ident())
        marks = refine(node, cursor, feature, stretch.marks, min_leaf, record, crew.stop)
        if crew.stop[0]:
            rest = [_Stretch(0, feature, marks)]
        else:
            rest = (
                _divide(feature, marks, crew.n_threads) if len(marks) > len(stretch.marks) else []
            )
        return better(known, recorded(node, record)), rest

    def next_task() -> partial[tuple[Plan, list[_Stretch]]] | None:
        return partial(advance, heapq.heappop(waiting)) if waiting and not crew.stop[0] else None

    for plan, stretches in crew.serve(next_task):
        best = better(best, plan)
        for stretch in stretches:
            heapq.heappush(waiting, stretch)
    return best, min([best.cost, *(outlook(stretch.marks)[0] for stretch in waiting)])


def _divide(feature: int, marks: Ints, n_threads: int) -> list[_Stretch]:
    """Cut marks into stretches, and drop their floors by feature where those would fill memory."""
    marks = marks if marks.shape[1] <= _MOST_COLUMNS else marks[:, :BY_FEATURE]
    gaps = max(-(-len(marks) // n_threads), _FEWEST_GAPS)
    pieces = (marks[at : at + gaps + 1].copy() for at in range(0, len(marks) - 1, gaps))
    return [_Stretch(outlook(piece)[1], feature, piece) for piece in pieces]
