"""The rule that gives each patient the arm with the best predicted reward."""

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.held_out import HeldOut
from ssitr.evaluation.reports.contrasts import others
from ssitr.rules.budget import Budget
from ssitr.scores.cross_fit import CrossFit
from ssitr.scores.scores import Scores


def unrestricted(
    cross_fit: CrossFit, scores: Scores, contrasts: Floats, reference: int, budget: float | None
) -> HeldOut:
    """Hold the rule out, among the columns of `scores` that the `contrasts` of arms compare.

    Under a `budget`, each fold sets its own price on every column but the `reference`.
    """
    arms, n = np.array(others(scores.n_arms, reference)), scores.n_labeled
    benefits, choice = cross_fit.held_out.imputed @ contrasts.T, np.empty(scores.n_rows, np.intp)
    corrections = []

    def choose(benefits: Floats, price: float) -> Ints:
        return np.where(benefits.max(axis=1) > price, arms[benefits.argmax(axis=1)], reference)

    for fold, rewards in enumerate(cross_fit.refitted_rewards):
        rows, price = np.flatnonzero(cross_fit.folds == fold), 0.0
        if budget is not None:
            limit = Budget(budget, scores.weights[rows])
            price = max(limit.cutoff(benefits[rows].max(axis=1)), 0)
        choice[rows] = choose(benefits[rows], price)
        corrections.append(scores.corrections[np.arange(n), choose(rewards @ contrasts.T, price)])
    held_out = HeldOut(scores, scores.following(choice), np.ptp(corrections, axis=0))
    return held_out if budget is None else held_out.beside_random(choice)
