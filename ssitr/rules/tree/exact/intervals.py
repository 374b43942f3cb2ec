"""A long search at depth 2, shared among threads."""

import heapq
import threading
from dataclasses import dataclass, field
from functools import cache, partial

from ssitr.arrays import Ints
from ssitr.rules.tree.exact.bounds import BY_FEATURE, bound_and_priority, initial_grid
from ssitr.rules.tree.exact.cursor import new_cursor
from ssitr.rules.tree.exact.node import Node
from ssitr.rules.tree.exact.plan import Plan, better, recorded
from ssitr.rules.tree.exact.two_levels import new_record, refine
from ssitr.rules.tree.exact.workers import Workers

_FEWEST_GAPS = 16
_MOST_COLUMNS = 70


@dataclass(order=True)
class _Interval:
    """A run of one feature's grid, which can be refined apart from all others."""

    priority: int
    feature: int
    grid: Ints = field(compare=False)


def two_levels_on_threads(
    node: Node, min_leaf: int, workers: Workers, best: Plan
) -> tuple[Plan, int]:
    """Improve on the `best` stump, and return that plan and a cost that no tree goes below.

    Each free thread gets the most promising interval.
    """
    features = range(len(node.n_values))
    waiting = [_Interval(0, feature, initial_grid(node, feature, min_leaf)) for feature in features]

    cursor_of = cache(lambda thread: new_cursor(node))

    def advance(interval: _Interval) -> tuple[Plan, list[_Interval]]:
        feature, record = interval.feature, new_record(*(known := best).rank)
        cursor = cursor_of(threading.get_ident())
        grid = refine(node, cursor, feature, interval.grid, min_leaf, record, workers.stop)
        rest = []
        if workers.stop[0]:
            rest = [_Interval(0, feature, grid)]
        elif len(grid) > len(interval.grid):
            rest = _divide(feature, grid, workers.pool.n_threads)
        return better(known, recorded(node, record)), rest

    def next_task() -> partial[tuple[Plan, list[_Interval]]] | None:
        return partial(advance, heapq.heappop(waiting)) if waiting and not workers.stop[0] else None

    for plan, intervals in workers.serve(next_task):
        best = better(best, plan)
        for interval in intervals:
            heapq.heappush(waiting, interval)
    return best, min([best.cost, *(bound_and_priority(interval.grid)[0] for interval in waiting)])


def _divide(feature: int, grid: Ints, n_threads: int) -> list[_Interval]:
    """Cut a grid into intervals, without bounds by feature where those would fill memory."""
    grid = grid if grid.shape[1] <= _MOST_COLUMNS else grid[:, :BY_FEATURE]
    gaps = max(-(-len(grid) // n_threads), _FEWEST_GAPS)
    pieces = (grid[at : at + gaps + 1].copy() for at in range(0, len(grid) - 1, gaps))
    return [_Interval(bound_and_priority(piece)[1], feature, piece) for piece in pieces]
