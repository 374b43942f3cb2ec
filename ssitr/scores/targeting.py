"""The targeted update, which keeps an estimated mean within the outcome's range."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from ssitr.arrays import Floats
from ssitr.runtime.blocks import by_block
from ssitr.scores.scores import Scores

_EDGE = 1e-6
_FURTHEST = 30.0


def targeted(scores: Scores) -> Scores:
    """Shift each column's means on the logit scale, until its weighted residuals sum to zero.

    This is the fluctuation step of TMLE for a bounded outcome. The AIPW estimate is then a mean
    of predictions, all of which lie within `Scores.limits`.
    """
    (low, high), n = scores.limits, scores.n_labeled
    if not low < high:
        return replace(scores, imputed=low - scores.prices, means=low - scores.prices[:n])

    def share(rewards: Floats, prices: Floats) -> Floats:
        return (rewards + prices - low) / (high - low)

    def moved(rewards: Floats, prices: Floats) -> Floats:
        return low + (high - low) * _shifted(share(rewards, prices), shifts) - prices

    weights = scores.inverse * scores.label_weights[:, None]
    seen, means = (share(r, scores.prices[:n]) for r in (scores.reward[:, None], scores.means))
    shifts = np.array([_shift(*parts) for parts in zip(weights.T, seen.T, means.T, strict=True)])
    imputed = by_block(lambda r: moved(scores.imputed[r], scores.prices[r]).T, scores.n_rows).T
    return replace(scores, imputed=imputed, means=moved(scores.means, scores.prices[:n]))


def _shifted(means: Floats, shift: Floats | float) -> Floats:
    means, odds = means.clip(_EDGE, 1 - _EDGE), np.exp(shift)
    return np.asarray(means * odds / (1 - means + means * odds))


def _shift(weights: Floats, seen: Floats, means: Floats) -> float:
    rows = np.flatnonzero(weights)
    weights, means, total = weights[rows], means[rows], weights @ seen

    def excess(shift: float) -> float:
        return float(weights @ _shifted(means, shift) - total)

    low, high = excess(-_FURTHEST), excess(_FURTHEST)
    if low * high >= 0:
        return float(-_FURTHEST * np.sign(low + high))
    return float(brentq(excess, -_FURTHEST, _FURTHEST))
