"""How often each pair of arms is fused when the rows are reweighted at random."""

from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.scores.fusion.fit import FusionProblem, fit_fusion
from ssitr.scores.resampling import independent_units, resample


def fusion_frequency(
    problem: FusionProblem, n_resamples: int, seed: int, n_jobs: int | None
) -> Floats:
    """Return the share of resamples that put each two arms in one group.

    Each redoes the calibration and the choice of groups. Its weights halve the effective sample
    size, so two arms that it keeps apart are far apart.
    """
    task = partial(_reweighted_groups, problem)
    units = independent_units(problem.sample.cluster, problem.sample.n_rows)
    draws = resample(task, units, n_resamples, seed=seed, n_jobs=n_jobs, prefer="processes")
    return np.asarray(sum(groups[:, None] == groups for groups in draws) / n_resamples)


def _reweighted_groups(problem: FusionProblem, multipliers: Floats) -> Ints:
    return fit_fusion(problem.reweighted(multipliers)).grouping.groups
