"""The best linear rule of a population in which every row's effect is known."""

import numpy as np
from scipy.special import expit

from ssitr.arrays import Floats

SMALLEST_SHARE = 0.05
_SEARCH_ROWS, _STARTS = 2**14, 6


def best_linear_rule(x: Floats, effect: Floats) -> Floats | None:
    """Return the intercept and slopes that maximise the mean effect on the treated rows.

    The smoothed value is maximised from several starts, then on each half of the rows with less
    smoothing. None says that the optimum is ill defined: it gains little over one arm, a distant
    rule gains nearly as much, or the halves disagree.
    """
    centre, root = x.mean(axis=0), np.linalg.cholesky(np.linalg.inv(np.cov(x.T)))
    z, effect = (x - centre) @ root, effect / np.abs(effect).mean()
    few = z[:_SEARCH_ROWS], effect[:_SEARCH_ROWS]
    projection = np.append(effect.mean(), effect @ z / len(z))
    shifts = np.random.default_rng(0).normal(size=(_STARTS, len(projection))) / np.sqrt(len(root))
    start = _unit(projection)
    starts = [start, np.append(start[0], -start[1:]), *(start + shifts)]
    found = [_maximise(*few, start, 0.15) for start in starts]
    found.sort(key=lambda pair: -pair[1])
    best, single = found[0][0], max(few[1].mean(), 0)
    gain = found[0][1] - single
    rivals = [value - single for rule, value in found if np.linalg.norm(rule - best) > 0.3]
    if gain < 0.02 or max(rivals, default=0) > 0.9 * gain:
        return None
    halves = zip(np.split(z, 2), np.split(effect, 2), strict=True)
    first, second = (_maximise(*half, best, 0.04)[0] for half in halves)
    if np.abs(first - second).max() > 0.02:
        return None
    rule = first + second
    slopes = root @ rule[1:]
    return np.append(rule[0] - centre @ slopes, slopes)


def _unit(rule: Floats) -> Floats:
    return np.asarray(rule / np.linalg.norm(rule[1:]))


def _maximise(z: Floats, effect: Floats, start: Floats, bandwidth: float) -> tuple[Floats, float]:
    from scipy.optimize import minimize

    def loss(rule: Floats) -> tuple[float, Floats]:
        norm = np.linalg.norm(rule[1:])
        index = (rule[0] + z @ rule[1:]) / norm
        treated = expit(index / bandwidth)
        slope = effect * treated * (1 - treated) / (bandwidth * norm * len(z))
        gradient = np.append(slope.sum(), slope @ z - slope @ index * rule[1:] / norm)
        return -float(effect @ treated) / len(z), -gradient

    result = minimize(loss, _unit(start), jac=True, method="L-BFGS-B")
    return _unit(result.x), -result.fun
