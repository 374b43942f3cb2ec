"""The entry point for effects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ssitr.api.models import describe_models
from ssitr.api.study import read_study, takes_study
from ssitr.arrays import Ints
from ssitr.design.build import Design
from ssitr.design.frames.levels import Level
from ssitr.design.frames.r_session import native
from ssitr.design.matrix.patients import PatientSpec
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.arms import find_arm
from ssitr.errors import SsitrError
from ssitr.evaluation.effects import EffectsAnalysis, group_contrasts
from ssitr.results.base import Deferred
from ssitr.results.effects import Effects
from ssitr.scores.cross_fit import CrossFit


@takes_study
def effects(formula: str, data: Any, *, reference: Any = None, **options: Any) -> Effects:
    """Estimate the effects of two or more treatments: on average, in subgroups and by patient.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``. An effect may depend on the covariates.
    data : DataFrame
        Any pandas, polars or Arrow frame. Rows whose outcome is missing are unlabeled.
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
    design, models = study.prepare("fusion")
    at = 0 if reference is None else find_arm(native(reference), design.arms, "reference")
    groups = np.arange(len(design.arms))
    return compare_arms(design, study.cross_fit(design, models), design.arms, groups, at)


def compare_arms(
    design: Design, cross_fit: CrossFit, labels: Sequence[Level], groups: Ints, reference: int = 0
) -> Effects:
    """Return the effects of `groups` of the design's arms; nothing is fitted yet."""
    spec, sample = design.model_spec, design.sample
    scored = groups if cross_fit.sample is sample else np.arange(len(labels))
    analysis = EffectsAnalysis(cross_fit, scored, reference)
    return Effects(
        formula=design.formula,
        outcome=design.outcome,
        treatment=design.treatment,
        arms=tuple(labels),
        reference=labels[reference],
        maximize=sample.sign > 0,
        account=design.account,
        description=describe_models(sample, cross_fit.models),
        spec=PatientSpec(
            covariates=spec.select(range(sample.intercept, len(spec.products))),
            confounders=_if_savable(design.adjust_spec),
            n_confounders=sample.adjust.shape[1],
            prices=sample.cost,
            cost_columns=design.cost_columns,
            contrasts=group_contrasts(sample, groups, reference),
        ),
        model=Deferred(analysis.model),
        averages=Deferred(analysis.average),
    )


def _if_savable(confounders: RuleSpec) -> RuleSpec | None:
    """A rule can be saved whatever functions its confounders went through."""
    try:
        confounders.to_dict()
    except SsitrError:
        return None
    return confounders
