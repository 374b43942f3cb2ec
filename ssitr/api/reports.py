"""The parts that several kinds of result share, from a design and its analysis."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ssitr.arrays import Ints
from ssitr.design.design import Design
from ssitr.design.frames.levels import Level
from ssitr.design.matrix.patients import PatientSpec
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.sample import Sample
from ssitr.design.subgroups import Baseline
from ssitr.errors import SsitrError
from ssitr.evaluation.analyses.effects import EffectsAnalysis, group_contrasts
from ssitr.evaluation.analyses.linear import LinearAnalysis
from ssitr.evaluation.analyses.rule import RuleAnalysis
from ssitr.evaluation.analyses.tree import TreeAnalysis
from ssitr.evaluation.reports.diagnostics import run_checks
from ssitr.evaluation.reports.survival import report_survival
from ssitr.models.learners import Models
from ssitr.results.deferred import Deferred
from ssitr.results.effects import Effects
from ssitr.results.rule import Reports
from ssitr.results.tables.value import RANDOM
from ssitr.rules.budget import Budget


def shared_fields(design: Design) -> dict[str, Any]:
    """Return the fields of `AnalysisResult`."""
    names = ("formula", "outcome", "treatment", "arms", "account", "positivity")
    return {name: getattr(design, name) for name in names} | {"maximize": design.sample.sign > 0}


def rule_fields(
    design: Design,
    analysis: LinearAnalysis | TreeAnalysis,
    labels: Sequence[Level],
    groups: Ints,
    budget: Budget | None,
    facts: dict[str, str],
) -> dict[str, Any]:
    """Return the fields of a `FittedRule` that chooses among `groups` of arms."""
    sample, share = design.sample, budget.stated if budget else None
    if share is not None:
        free = f"{design.treatment} = {design.arms[0]}"
        facts = facts | {"Budget": f"at most {100 * share:g}% get other than {free}"}
    return shared_fields(design) | {
        "description": facts,
        "spec": design.spec,
        "checks": Deferred(partial(run_checks, analysis.cross_fit, analysis.final.groups)),
        "budget": share,
        "reports": _reports(design, RuleAnalysis(analysis, share), labels, groups),
        "survival": Deferred(partial(report_survival, analysis)) if sample.censoring else None,
        "fitted_outcomes": sample.outcome,
    }


def effects_of(
    design: Design, analysis: EffectsAnalysis, labels: Sequence[Level], groups: Ints
) -> Effects:
    """Return the effects of `groups` of the design's arms; nothing is fitted yet."""
    spec, sample = design.model_spec, design.sample
    cross_fit, reference = analysis.cross_fit, analysis.reference
    shared: dict[str, Any] = shared_fields(design) | {"arms": tuple(labels)}
    return Effects(
        **shared,
        reference=labels[reference],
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
        greatest=_greatest_effect(sample),
        analysis=analysis,
        baseline=Baseline.of(design),
    )


def _reports(
    design: Design, rule: RuleAnalysis, labels: Sequence[Level], groups: Ints
) -> Reports | None:
    if len(labels) < 2:
        return None
    compared = EffectsAnalysis(rule.analysis.cross_fit, rule.analysis.final.groups, 0)
    names = [f"all {label}" for label in labels]
    return Reports(
        effects=effects_of(design, compared, labels, groups),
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


def describe_models(sample: Sample, models: Models) -> dict[str, str]:
    """Return the facts on models and sampling that every summary gives, where they apply."""
    fitted = "built in" if models.propensity is None else type(models.propensity).__name__
    learner = type(models.outcome).__name__ if models.learns_outcome else models.outcome
    facts = {
        "Estimand": describe_estimand(sample),
        "Propensity": fitted if sample.propensity is None else "known",
        "Outcome model": "given" if sample.means is not None else learner or "built in",
        "Confounders": str(sample.adjust.shape[1] or ""),
        "Rows with surrogates": f"{sample.n_leading:,}" * (sample.surrogates is not None),
        "Clusters": f"{sample.n_units:,}" * (sample.cluster is not None),
        "Sampling weights": "yes" * bool(np.ptp(sample.weights)),
        "Net of cost": "yes" * bool(sample.cost.any()),
    }
    return {name: text for name, text in facts.items() if text}


def describe_estimand(sample: Sample) -> str:
    """Say what is measured of a censored outcome, and nothing of any other."""
    if (censoring := sample.censoring) is None:
        return ""
    name = "mean survival time up to" if censoring.estimand == "rmst" else "chance of passing"
    return f"{name} {censoring.horizon:g}"
