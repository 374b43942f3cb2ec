from itertools import combinations, product

import numpy as np
import pytest

from ssitr.rules.linear.step import annealing, climbing, maximise_steps


def brute_force(rule, gains):
    """Every cell of the arrangement touches a plane through two of the rows."""
    best = -np.inf
    for pair in combinations(range(len(rule)), 2):
        side = rule @ np.cross(*rule[list(pair)])
        for sign, ties in product((1, -1), product((True, False), repeat=2)):
            treats = sign * side > 0
            treats[list(pair)] = ties
            best = max(best, gains @ treats)
    return best


def problem(seed, n=25):
    rng = np.random.default_rng(seed)
    rule = np.column_stack([np.ones(n), rng.normal(size=(n, 2))])
    return rule, rule[:, 1] + 2 * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(15))
def test_annealing_reaches_the_brute_force_optimum(seed):
    rule, gains = problem(seed)
    found = maximise_steps(rule, np.eye(3), gains, np.eye(3)[1], annealing(3, 5000, 1.4, 0.7))
    assert gains @ (rule @ found >= 0) == pytest.approx(brute_force(rule, gains))


@pytest.mark.parametrize("seed", range(15))
def test_climbing_never_falls_even_with_ties(seed):
    rule, gains = problem(seed, 200)
    rule, start = rule.round(), np.eye(3)[1]
    found = maximise_steps(rule, np.eye(3), gains, start, climbing(3, 0.5))
    assert gains @ (rule @ found >= 0) >= gains @ (rule @ start >= 0) - 1e-9
    assert np.linalg.norm(found) == pytest.approx(1)
