"""Effects in subgroups, on any scale, and the test of interaction."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import fdtrc

from ssitr.arrays import Bools, Floats, Ints
from ssitr.evaluation.reports.contrasts import Contrast, contrasts_with
from ssitr.scores.scores import Scores


def subgroup_contrasts(
    scores: Scores, reference: int, level: Ints, followed_up: Callable[[Bools], Bools]
) -> Iterator[Contrast]:
    """Yield each action's contrast at each `level` of the rows.

    Its population is empty where the subgroup was not `followed_up` on both arms.
    """
    for at in range(level.max() + 1):
        followed = followed_up(level == at)
        for each in contrasts_with(scores.among(level == at), reference):
            shown = followed[[each.action, reference]].all()
            yield each if shown else each._replace(scores=scores.among(level < 0))


def interaction(
    estimates: Floats, se: Floats, freedom: Floats, totals: list[Floats | None], n_effects: int
) -> float:
    """Return the p-value of Wald's test that each effect is the same at every level.

    The arrays run over levels and then effects. The units' `totals` give the correlations.
    """
    cells = np.flatnonzero(np.isfinite(estimates) & (se > 0) & np.isfinite(se))
    arm = cells % n_effects
    first = (arm[:, None] == arm).argmax(axis=1) if len(cells) else arm
    if not (later := first < np.arange(len(arm))).any():
        return np.nan
    unit = se[cells].max()
    parts = np.array([totals[cell] for cell in cells]) / unit
    covariance = parts @ parts.T
    np.fill_diagonal(covariance, (se[cells] / unit) ** 2)
    differences = (np.eye(len(arm)) - np.eye(len(arm))[first])[later]
    gaps, size = differences @ estimates[cells] / unit, later.sum()
    wald = gaps @ np.linalg.lstsq(differences @ covariance @ differences.T, gaps)[0]
    return float(fdtrc(size, len(arm) / (1 / freedom[cells]).sum(), wald / size))
