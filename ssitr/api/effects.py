"""The entry point for effects."""

from typing import Any

import numpy as np

from ssitr.api.reports import effects_of
from ssitr.api.study import read_study, takes_study
from ssitr.design.frames.r_session import native
from ssitr.design.rows.arms import find_arm
from ssitr.evaluation.analyses.effects import EffectsAnalysis
from ssitr.results.effects import Effects


@takes_study
def effects(formula: str, data: Any, *, reference: Any = None, **options: Any) -> Effects:
    """Estimate the effects of two or more treatments: on average, in subgroups and by patient.

    Parameters
    ----------
    reference : optional
        The arm that the others are compared with; by default the first.
    **options

    Examples
    --------
    >>> import ssitr
    >>> trial = ssitr.datasets.two_arm("K").sample(2000, 0, rng=0)
    >>> found = effects("y ~ a | x1 + x2", trial, propensity=0.5, rng=0)
    >>> list(found.average())
    ['effect', 'se', 'lower', 'upper', 'pvalue']
    >>> bool((found.predict(trial.assign(x1=1.0, x2=1.0))["lower"] > 0).all())
    True
    """
    study = read_study(effects, formula, data, **options)
    design, models = study.prepare("effects")
    at = 0 if reference is None else find_arm(native(reference), design.arms, "reference")
    arms = np.arange(len(design.arms))
    analysis = EffectsAnalysis(study.scorer(design, models), at)
    return effects_of(design, analysis, design.arms, arms)
