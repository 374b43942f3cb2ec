"""What the entry points share of calibration and fusion."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ssitr.api.reports import describe_estimand, shared_fields
from ssitr.design.design import Design
from ssitr.errors import SsitrError
from ssitr.options import is_number
from ssitr.results.deferred import Deferred
from ssitr.results.fusion import Fusion
from ssitr.results.groups import group_labels
from ssitr.runtime.pool import on_cores
from ssitr.scores.fusion.calibration import GAMMAS
from ssitr.scores.fusion.fit import FusionProblem, fit_fusion
from ssitr.scores.fusion.groups import FusionSettings
from ssitr.scores.fusion.stability import fusion_frequency

N_RESAMPLES = 100

_LARGEST_GAMMA = 10


def read_gamma(value: Any, option: str = "gamma") -> float:
    """Return the Cressie-Read parameter that a name or a number stands for."""
    if isinstance(value, str) and value in GAMMAS:
        return GAMMAS[value]
    if is_number(value) and abs(value) <= _LARGEST_GAMMA:
        return float(value)
    raise SsitrError(
        f"`{option}` is {value!r}. Give 'entropy', 'empirical_likelihood', or a Cressie-Read "
        f"parameter from -{_LARGEST_GAMMA} to {_LARGEST_GAMMA}."
    )


def fusion_problem(design: Design, settings: FusionSettings) -> FusionProblem:
    """Return the arrays that a design's arms are fused from."""
    return FusionProblem(design.sample, np.asarray(design.balance), settings)


def fuse_design(
    design: Design,
    settings: FusionSettings,
    seed: int,
    n_jobs: int | None,
    n_resamples: int = N_RESAMPLES,
) -> Fusion:
    """Fuse the arms of a design."""
    problem = fusion_problem(design, settings)
    with on_cores(n_jobs):
        fit = fit_fusion(problem)
    return Fusion(
        **shared_fields(design, design.positivity),
        labels=group_labels(design.arms, fit.grouping.groups),
        costs=design.sample.cost,
        spec=design.model_spec,
        settings=settings,
        grouping=fit.grouping,
        coefficients=fit.coefficients,
        n_curves=fit.n_curves,
        calibration=fit.balance,
        balance_columns=design.balance_columns,
        n_resamples=n_resamples,
        frequency=Deferred(partial(fusion_frequency, problem, n_resamples, seed, n_jobs)),
        estimand=describe_estimand(design.sample) or None,
        weights=pd.Series(
            fit.weights[: design.sample.n_labeled], design.labeled_index, name="weight"
        ),
        problem=problem,
    )
