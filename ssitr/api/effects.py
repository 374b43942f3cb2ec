"""The entry point for effects."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ssitr.api.models import describe_models
from ssitr.api.study import read_study, takes_study
from ssitr.arrays import Ints
from ssitr.design.design import Design
from ssitr.design.frames.levels import Level
from ssitr.design.frames.r_session import native
from ssitr.design.matrix.patients import PatientSpec
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.arms import find_arm
from ssitr.design.sample import Sample
from ssitr.design.subgroups import Baseline
from ssitr.errors import SsitrError
from ssitr.evaluation.analyses.effects import EffectsAnalysis, group_contrasts
from ssitr.evaluation.analyses.linear import LinearAnalysis
from ssitr.evaluation.analyses.rule import RuleAnalysis
from ssitr.evaluation.analyses.tree import TreeAnalysis
from ssitr.evaluation.reports.diagnostics import run_checks
from ssitr.results.deferred import Deferred
from ssitr.results.effects import Effects
from ssitr.results.rule import Reports
from ssitr.results.tables.value import RANDOM
from ssitr.rules.budget import Budget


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
    arms = np.arange(len(design.arms))
    analysis = EffectsAnalysis(study.cross_fit(design, models), arms, at)
    return _wrap(design, analysis, design.arms, arms)


def _wrap(
    design: Design, analysis: EffectsAnalysis, labels: Sequence[Level], groups: Ints
) -> Effects:
    """Return the effects of `groups` of the design's arms; nothing is fitted yet."""
    spec, sample = design.model_spec, design.sample
    cross_fit, reference = analysis.cross_fit, analysis.reference
    return Effects(
        formula=design.formula,
        outcome=design.outcome,
        treatment=design.treatment,
        arms=tuple(labels),
        reference=labels[reference],
        maximize=sample.sign > 0,
        account=design.account,
        description=describe_models(sample, cross_fit.models),
        covariates=design.covariates,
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
        test=Deferred(analysis.heterogeneity),
        curves=Deferred(analysis.curves),
        values=Deferred(analysis.values),
        confounding=Deferred(analysis.confounding),
        checks=Deferred(partial(run_checks, cross_fit, analysis.groups)),
        positivity=design.positivity,
        greatest=_greatest_effect(sample),
        analysis=analysis,
        baseline=Baseline.of(design),
    )


def report_on(
    design: Design,
    analysis: LinearAnalysis | TreeAnalysis,
    labels: Sequence[Level],
    groups: Ints,
    budget: Budget | None,
) -> Reports | None:
    """Return the reports of a rule that chooses among `groups` of arms; nothing is fitted yet."""
    if len(labels) < 2:
        return None
    rule = RuleAnalysis(analysis, budget.stated if budget else None)
    compared = EffectsAnalysis(analysis.cross_fit, analysis.final.groups, 0)
    names = [f"all {label}" for label in labels]
    return Reports(
        effects=_wrap(design, compared, labels, groups),
        gap=Deferred(rule.gap),
        rivals=tuple(names if rule.budget is None else (names[0], RANDOM)),
        confounding=Deferred(rule.confounding),
        analysis=rule,
    )


def _greatest_effect(sample: Sample) -> float:
    """Return the range of a censored or a binary outcome, widened by that of the prices."""
    if sample.censoring:
        span = sample.censoring.horizon if sample.censoring.estimand == "rmst" else 1.0
    else:
        span = 1.0 if np.isin(sample.outcome, (0, 1)).all() else np.inf
    return float(span + np.ptp(sample.prices))


def _if_savable(confounders: RuleSpec) -> RuleSpec | None:
    """A rule can be saved whatever functions its confounders went through."""
    try:
        confounders.to_dict()
    except SsitrError:
        return None
    return confounders
