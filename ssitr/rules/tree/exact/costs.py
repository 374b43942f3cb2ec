"""Rewards as whole-number costs, whose sums are exact in any order.

A cost is a regret: the row's best reward less the action's. It is never negative, so the best
cost of a set of rows never falls when rows are added, and every bound rests on that.
"""

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.tree.exact.simd import LANES

WORST_COST = 2**59
"""What giving each row its worst action costs, at most."""

INFEASIBLE = 2**61
"""More than any tree costs; two of these still add without overflow."""

SPLIT_PENALTY = 2**12
"""The penalty for a split. It outweighs only rounding error, so ties go to the smaller tree."""


def regrets_of(rewards: Floats) -> tuple[Floats, int]:
    """Return the regrets, actions by rows, in units of ``2**exponent``, and that exponent.

    The unit is 1 unless sums of the rewards could overflow.
    """
    _, magnitude = np.frexp(max(rewards.max(), -rewards.min()))
    exponent = max(int(magnitude) - 960, 0)
    regrets = np.multiply(rewards.T, -(2.0**-exponent), order="C")
    regrets -= regrets.min(axis=0)
    return regrets, exponent


def as_costs(regrets: Floats) -> tuple[Ints, int]:
    """Return a table of costs in units of ``2**exponent``, and that exponent.

    Spare lanes get the row's worst cost, which makes them actions that never win.
    """
    n_actions, n_rows = regrets.shape
    worst = regrets.max(axis=0)
    exponent = int(np.frexp(worst.sum())[1]) - WORST_COST.bit_length() + 1
    costs = np.empty((-(-n_actions // LANES), n_rows, LANES), np.int64)
    for action in range(len(costs) * LANES):
        column = regrets[action] if action < n_actions else worst
        costs[action // LANES, :, action % LANES] = np.rint(np.ldexp(column, -exponent))
    return costs, exponent
