"""The rule that gives each patient the allowed action with the best predicted reward."""

from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.held_out import Chooser, HeldOut, hold_out
from ssitr.rules.budget import Budget
from ssitr.runtime.pool import on_cores
from ssitr.scores.scorer import Scorer


def unrestricted(scorer: Scorer, reference: int, budget: float | None) -> HeldOut:
    """Hold the rule out. Under a `budget`, each fold prices every action but the `reference`."""
    scores = scorer.held_out
    treats = np.arange(scores.n_arms) != reference
    limit = (
        None
        if budget is None
        else Budget.of(budget, scorer.budget_weights, scores.allowed, reference)
    )

    with on_cores(scorer.n_jobs):
        predictors = [scorer.predictor(at, reference) for at in range(len(scorer.splits))]

    def rewards(split: int, rows: Ints) -> Floats:
        return np.where(scores.allowed[rows], predictors[split](rows), -np.inf)

    def price(split: int, rows: Ints) -> float:
        if limit is None or not len(rows := rows[limit.weights[rows] > 0]):
            return 0.0
        predicted = rewards(split, rows)
        benefits = predicted[:, treats].max(axis=1) - predicted[:, reference]
        return max(Budget(limit.share, limit.weights[rows]).cutoff(benefits), 0.0)

    def choose(split: int, price: float, rows: Ints) -> Ints:
        net = rewards(split, rows) - price * treats
        return np.where(net.max(axis=1) > net[:, reference], net.argmax(axis=1), reference)

    choosers = [
        Chooser(scorer.groups, partial(choose, at, price(at, split.test)))
        for at, split in enumerate(scorer.splits)
    ]
    return hold_out(scorer, choosers, budget is not None)
