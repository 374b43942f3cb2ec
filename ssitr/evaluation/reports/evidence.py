"""Whether the data identify a linear rule at all, and how the effect runs along its index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.reports.heterogeneity import slope_tests
from ssitr.evaluation.value import Values, value_of
from ssitr.rules.linear.learn import LinearFit
from ssitr.scores.scores import Scores

VERDICT_LEVEL = 0.05

_MOST_BANDS = 10
_LEAST_BAND_ROWS = 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the held-out scores say of a linear rule.

    Attributes
    ----------
    verdict : str
        "rule" where it clearly beats each arm for all; "treated" or "control" where it clearly
        beats only the other arm; "none" where it beats neither; "constant" where the outcome is.
        Under a budget, random allocation takes the place of treating all.
    heterogeneity_p_value : float
        Tests that the effect has no slope in any of the rule's columns.
    index, effect, effect_se : ndarray
        The mean index and the effect, in rewards, within bands of the held-out index.
    """

    verdict: str
    heterogeneity_p_value: float
    index: Floats
    effect: Floats
    effect_se: Floats


def weigh_evidence(
    values: Values,
    scores: Scores,
    x: Floats,
    folds: Ints,
    final: LinearFit,
    refitted: Sequence[LinearFit],
) -> Evidence:
    """Judge the `final` rule by its values, and by the rules `refitted` without each fold."""
    n = scores.n_labeled
    scores, x, folds = scores.take(np.arange(n)), x[:n], folds[:n]
    over_control, over_treated = values.gain_limits(VERDICT_LEVEL)[0][[2, -1]] > 0
    verdict = [["none", "control"], ["treated", "rule"]][int(over_control)][int(over_treated)]
    band = np.empty(n, np.intp)
    count = int(np.clip(scores.n_measured // _LEAST_BAND_ROWS, 1, _MOST_BANDS))
    for fold, rule in enumerate(refitted):
        index = x[folds == fold] @ rule.params
        band[folds == fold] = np.searchsorted(np.sort(index), index) * count // len(index)
    bands = [np.flatnonzero(band == each) for each in np.unique(band)]
    centers = np.array([(x[rows] @ final.params).mean() for rows in bands])
    effect, se = np.transpose([_effect(scores.take(rows)) for rows in bands])
    p_value = slope_tests(scores, final.corrected.geometry.coordinates[:, :n])[0]
    return Evidence(verdict if np.ptp(scores.reward) else "constant", p_value, centers, effect, se)


def _effect(scores: Scores) -> tuple[float, ...]:
    return (value_of(scores.following(1)) - value_of(scores.following(0))).moments(scores)[:2]
