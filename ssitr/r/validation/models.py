"""Checks of the built-in regression, of censoring and of budgets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.builtin.links import Link, Logit
from ssitr.models.builtin.regression import Regression, regress
from ssitr.models.builtin.terms import MAIN
from ssitr.models.features import covariates
from ssitr.models.survival import FollowUp, cut_at_horizon
from ssitr.r.validation.study import Ask, CheckedStudy, Row, compare
from ssitr.rules.budget import Budget
from ssitr.rules.linear.budgeted import BudgetedFit
from ssitr.rules.linear.constrained import ConstrainedLearner
from ssitr.rules.linear.paper import Method
from ssitr.scores.endpoints.censored import Censored

_SOLVED = 1e-6
_NEGLIGIBLE_DEVIANCE = 1.0
"""Our logistic fit takes a fixed number of steps. Within this much of the least deviance, no
linear predictor is more than a standard error from R's converged one."""


def regressions(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the fits of being in the last arm and of the outcome, given our terms and priors."""
    z, last = study.features[:, 1:].T.copy(), 1.0 * (study.arm == study.arm.max())
    y, ones, contrast = study.sample.reward, np.ones(len(last)), last - last.mean()
    y = (y - y.mean()) / (y.std() or 1)

    fit = regress(z, last, ones, [Logit()])
    x, chances = fit.columns(z).T, fit(z)
    penalties = _penalties(fit, x, chances * (1 - chances))
    answer = ask("penalised_logistic", x=x, y=last, penalties=penalties)
    ours = penalties @ fit.coefficients[:, 0] ** 2 - 2 * np.log(abs(1 - last - chances)).sum()
    (least,), gap = answer["deviance"], np.abs(chances - answer["fitted"]).max()
    agrees = bool(-_SOLVED < ours - least < _NEGLIGIBLE_DEVIANCE)
    note = f"its penalised deviance; the chances differ by at most {gap:.1g}"
    yield Row("propensity", ours, least, agrees, note)

    fit = regress(z, y, ones, [Link()], contrast[None])
    x = fit.columns(z).T * np.where(fit.terms.part == MAIN, 1, contrast[:, None])
    (main, effect), penalties = fit.parts(z), _penalties(fit, x, ones)
    theirs = ask("penalised_linear", x=x, y=y, penalties=penalties)["fitted"]
    yield compare("built-in outcome model", main + contrast * effect, theirs, _SOLVED)


def _penalties(fit: Regression, x: Floats, precision: Floats) -> Floats:
    """Return the dispersion over each coefficient's prior variance."""
    dispersion = precision @ ((x @ fit.root.T) ** 2).sum(axis=1) / fit.leverage.sum()
    return np.asarray(dispersion * (1 - fit.retained) / (fit.root**2).sum(axis=0))


def _right_censored(study: CheckedStudy) -> Sample | None:
    """Return the labeled rows with an estimand of survival, if right censoring is all they have."""
    sample = study.given.labeled_only()
    censoring = sample.censoring
    if censoring is None or censoring.competing is not None or censoring.entry is not None:
        return None
    estimand = "rmst" if censoring.restricted else "survival"
    return replace(sample, censoring=replace(censoring, estimand=estimand))


def kaplan_meier(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare each arm's mean pseudo-outcome, with no covariates, with that of its curve."""
    if (sample := _right_censored(study)) is None:
        return
    censoring, constant = sample.censoring, np.ones((sample.n_rows, 1))
    assert censoring is not None
    sample = replace(sample, rule=constant, intercept=True, adjust=sample.adjust[:, :0])
    endpoint = Censored.fit(sample, None)
    follow_up = replace(endpoint.follow_up, floor=1e-12)
    outcomes = replace(endpoint, follow_up=follow_up)(sample).outcome
    answer = ask(
        "with_survival",
        time=sample.outcome,
        event=censoring.event,
        a=sample.arm,
        horizon=censoring.horizon,
    )
    ours = np.bincount(sample.arm, outcomes) / np.bincount(sample.arm)
    yield compare(f"Kaplan-Meier {censoring.estimand}", ours, answer[censoring.estimand], _SOLVED)


def pseudo_outcomes(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the doubly robust transformation, given our two hazards."""
    if (sample := _right_censored(study)) is None:
        return
    endpoint, (time, died, lost) = Censored.fit(sample, None), cut_at_horizon(sample)
    survival, follow_up = endpoint.survival, FollowUp.fit(sample)
    z = survival.features.standardise(covariates(sample, slice(None)))
    (hazard,) = survival.hazards
    levels = np.column_stack([hazard.averages(survival.edges), hazard.cumulative[:, -1]])
    answer = ask(
        "pseudo_outcomes",
        time=time,
        died=died,
        lost=lost,
        restricted=survival.censoring.restricted,
        edges=survival.edges,
        hazards=hazard.risk(z, sample.arm)[:, None] * levels[sample.arm],
        losses=follow_up.hazard.times,
        risk=follow_up.hazard.risk(z, sample.arm),
        baselines=follow_up.hazard.cumulative,
        a=sample.arm,
        least=follow_up.floor,
    )
    yield compare("censored pseudo-outcome", endpoint(sample).outcome, answer["outcomes"])


def budget(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the share that a rule treats with the most that its slopes and the budget allow."""
    sample = study.sample
    if not sample.intercept:
        return
    limit, training = Budget(study.budget, sample.weights), study.scorer.training
    fit = ConstrainedLearner(True, Method(), limit, None)(sample.rule, training)
    answer = ask("within_budget", rule=sample.rule, params=fit.params, budget=study.budget)
    binds, used = isinstance(fit, BudgetedFit), limit.used(fit.predict(sample.rule))
    row = compare("share treated", used, answer["most" if binds else "treated"])
    note = f"the budget of {study.budget:g} {'binds' if binds else 'is slack'}"
    yield row._replace(agrees=row.agrees and used <= study.budget, note=note)
