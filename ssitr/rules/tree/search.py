"""Search for the policy tree with the greatest total reward."""

import math
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ssitr.arrays import Bools, Floats, Ints
from ssitr.errors import SsitrError
from ssitr.rules.tree.costs import SPLIT_COST, as_costs, regrets_of
from ssitr.rules.tree.crew import Crew, run_at_once, supervise
from ssitr.rules.tree.effort import forecast_seconds
from ssitr.rules.tree.exact import best_plan
from ssitr.rules.tree.layout import lay_out
from ssitr.rules.tree.lookahead import HORIZON, lookahead_plan
from ssitr.rules.tree.node import Node, root_node
from ssitr.rules.tree.plan import Plan, better
from ssitr.rules.tree.tree import Tree

MAX_DEPTH = 30
_TINY_CELLS, _TINY_FEATURES = 100_000, 20
_BRIEF_SORT = 200_000
_BRIEF_SECONDS = 0.01
_REFUSED_SECONDS = 3600.0
_TOLERATED_RANGE = 2.0**12


class _Settings(NamedTuple):
    depth: int
    min_leaf: int  # 0 is no constraint
    limited: bool
    lookahead: bool


class _Attempt(NamedTuple):
    nodes: dict[str, Any]
    actions: Ints
    regret: float
    floor: float
    proven: bool
    too_coarse: bool


def search_tree(
    X: Floats,
    rewards: Floats,
    *,
    depth: int,
    min_leaf: int,
    n_jobs: int | None,
    time_limit: float | None = None,
    lookahead: bool = False,
    counts: ArrayLike | None = None,
) -> Tree:
    """Return the tree of at most `depth` levels with the greatest total reward.

    Parameters
    ----------
    X, rewards : ndarray
        Finite numbers, rows by features and rows by actions.
    depth, min_leaf : int
        The most splits on a path, and the fewest rows in a leaf of a tree that splits.
    n_jobs : int or None
        The number of threads; None uses all cores. The tree does not depend on it.
    time_limit : float, optional
        Seconds after which the best tree so far is returned, with a bound on its gap.
    lookahead : bool
        Choose each split by an exact search of two levels. This is quick at any depth.
    counts : array_like of 0 and 1, optional
        Which rows count toward `min_leaf`; by default all.

    Examples
    --------
    >>> X, rewards = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0, 0], [1, 0], [0, 5]])
    >>> tree = search_tree(X, rewards, depth=1, min_leaf=1, n_jobs=1)
    >>> tree.predict(X), tree.total_reward
    (array([0, 0, 1]), 7.0)
    """
    seconds = math.inf if time_limit is None else time_limit
    counted = np.ones(len(X), np.bool_) if counts is None else np.asarray(counts) != 0
    min_leaf = 0 if min_leaf == 1 and counted.all() else min(min_leaf, len(X))
    X = X if X.shape[1] else np.zeros((len(X), 1))
    settings = _Settings(depth, min_leaf, seconds < math.inf, lookahead)
    search = partial(_best_tree, X, rewards, counted, settings)
    tiny = X.size * rewards.shape[1] <= _TINY_CELLS and X.shape[1] <= _TINY_FEATURES
    if tiny and depth <= 2 and not settings.limited:
        return run_at_once(search)
    return supervise(search, n_jobs, seconds)


def _best_tree(X: Floats, rewards: Floats, counted: Bools, settings: _Settings, crew: Crew) -> Tree:
    regrets, exponent = regrets_of(rewards)
    attempt = partial(_attempt, X, regrets, counted, settings, crew)
    found = attempt(regrets)
    # No better tree pays a regret above this tree's total. Where such regrets set the unit of
    # cost they may have hidden the differences that matter, so cap them and search again.
    while found.too_coarse and not crew.stop[0]:
        finer = attempt(regrets.clip(max=2 * found.regret))
        if not finer.proven and finer.regret >= found.regret:
            break
        found = finer
    optimal = found.regret == 0 or (found.proven and not found.too_coarse)
    with np.errstate(over="ignore"):
        gap = 0.0 if optimal else float(np.ldexp(found.regret - found.floor, exponent))
        total = float(rewards[np.arange(len(X)), found.actions].sum())
    return Tree(**found.nodes, total_reward=total, optimal=optimal, gap=gap)


def _attempt(
    X: Floats, regrets: Floats, counted: Bools, settings: _Settings, crew: Crew, capped: Floats
) -> _Attempt:
    """Search on the capped regrets, and judge the tree on the true ones."""
    costs, exponent = as_costs(capped)
    node = root_node(X, costs, counted, crew.alone() if X.size < _BRIEF_SORT else crew)
    plan, floor = _search(node, settings, crew)
    del node
    nodes, actions = lay_out(plan.split, X, costs, counted)
    regret, worst = float(regrets[actions, np.arange(len(X))].sum()), capped.max(axis=0)
    rounding = len(X) + SPLIT_COST * min(2**settings.depth, len(X))
    return _Attempt(
        nodes,
        actions,
        regret,
        floor=min(math.ldexp(max(floor - rounding, 0), exponent), regret),
        proven=floor == plan.cost,
        too_coarse=regret > 0 and worst.sum() > _TOLERATED_RANGE * worst.clip(max=2 * regret).sum(),
    )


def _search(node: Node, settings: _Settings, crew: Crew) -> tuple[Plan, int]:
    """Return the best plan found, and a cost that no tree goes below."""
    min_leaf, shape = settings.min_leaf, (node.n_values, len(node.origin), len(node.costs))
    most_leaves = int(np.count_nonzero(node.counted)) // max(min_leaf, 1)
    depth = max(min(settings.depth, most_leaves - 1, int((node.n_values - 1).sum())), 0)
    lookahead = settings.lookahead and depth > HORIZON
    seconds = forecast_seconds(*shape, HORIZON if lookahead else depth)
    if seconds > _REFUSED_SECONDS and not settings.limited:
        _refuse(node, settings)
    crew = crew.alone() if seconds < _BRIEF_SECONDS else crew
    if lookahead:
        return lookahead_plan(node, depth, min_leaf, crew), 0
    if not settings.limited:
        return best_plan(node, depth, min_leaf, crew)
    fallback = lookahead_plan(node, depth, min_leaf, crew, HORIZON if depth > HORIZON else 1)
    plan, floor = best_plan(node, depth, min_leaf, crew)
    return better(plan, fallback), floor


def _refuse(node: Node, settings: _Settings) -> NoReturn:
    remedy = "Use fewer columns."
    if settings.depth > HORIZON and not settings.lookahead:
        remedy = (
            'Use search="lookahead", which is quick but not proven optimal; or lower the depth, '
            "or round the columns."
        )
    raise SsitrError(
        f"A search of depth {settings.depth} over {len(node.origin):,} rows and "
        f"{len(node.n_values):,} columns would take hours or more. {remedy} "
        "policy_tree also takes a time_limit."
    )
