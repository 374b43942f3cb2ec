"""Held-out benefit and harm, as the price of harm varies."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ssitr.arrays import Floats
from ssitr.evaluation.estimate import Estimate, Moments
from ssitr.evaluation.held_out import HeldOut, hold_out_rules, refit
from ssitr.evaluation.reports.contrasts import Estimates
from ssitr.rules.harm import net_of_harm, typical_price
from ssitr.rules.rule import Learner, Rule
from ssitr.runtime.pool import on_cores
from ssitr.scores.scorer import Scorer
from ssitr.scores.scores import Training

_PRICES = np.append(0, 2.0 ** np.arange(-3, 4))


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """For each price: the share given any arm but the first, and the changes from that arm for all.

    `benefit` is positive where the outcome is better, and `harm` where there is more of it.
    """

    prices: Floats
    shares: Floats
    benefit: Estimates
    harm: Estimates


def trade_off(scorer: Scorer, x: Floats, learner: Learner) -> Tradeoff:
    """Learn the rule at each price in every fold; the prices span the typical one."""
    scorer, shares, benefits, harms = scorer.with_harm(), [], [], []
    prices = np.array([float(f"{each:.2g}") for each in _PRICES * typical_price(scorer.training)])
    for price in prices:
        priced = partial(_priced, learner, price)
        with on_cores(scorer.n_jobs):
            final = priced(x, scorer.training)
        held_out = hold_out_rules(scorer, x, refit(scorer, x, priced), final)
        shares.append(1 - held_out.scores.shares @ held_out.policy[:, 0])
        benefits.append(_over_first_arm(held_out))
        harms.append(_over_first_arm(held_out.of_outcome("harm")))
    return Tradeoff(prices, np.array(shares), Estimates.of(benefits), Estimates.of(harms, -1.0))


def _priced(learner: Learner, price: float, x: Floats, training: Training) -> Rule:
    return learner(x, net_of_harm(training, price))


def _over_first_arm(held_out: HeldOut) -> Moments:
    gain = held_out.rule - Estimate.of(held_out.scores, held_out.for_all(0))
    return gain.moments(held_out.scores, held_out.refit_variance())
