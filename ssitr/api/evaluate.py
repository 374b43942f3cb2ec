"""The entry point for valuing a rule that was fixed in advance."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ssitr.api.given_rule import read_choices, read_labels
from ssitr.api.models import is_learner, nuisance_models
from ssitr.arrays import Seed
from ssitr.design.build import Design, build_design
from ssitr.errors import SsitrError
from ssitr.evaluation.value import Policy, estimate_values
from ssitr.options import check_alpha, generator, worker_count
from ssitr.results.comparison import Rule, rule_values
from ssitr.results.value import value_frame
from ssitr.runtime.blocks import on_cores
from ssitr.scores.folds import make_folds
from ssitr.scores.scores import cross_fit


def evaluate(
    formula: str,
    data: Any,
    rule: Any,
    *,
    unlabeled: Any = None,
    adjust: str | Sequence[str] | None = None,
    propensity: Any = None,
    outcome_model: Any = None,
    treated: Any = None,
    maximize: bool | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    cost: float | Mapping[Any, float] | None = None,
    alpha: float = 0.05,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Estimate the value of a rule that was chosen without these rows' outcomes.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``. The nuisance models use the covariates, which
        should include those that the rule reads.
    data : DataFrame
        Rows whose outcome is missing are unlabeled.
    rule : str, callable or result
        The column that holds each row's recommended arm; a function from a pandas frame to
        those arms; or a result that was fitted to other rows, or loaded.
    maximize : bool, optional
        Whether a higher outcome is better; by default as in a fitted `rule`, or else True.
    unlabeled, adjust, propensity, outcome_model, treated, weights, cluster, cost, rng, n_jobs
        As in `fit` and `fit_tree`.
    alpha : float
        One less the coverage of the intervals.

    Returns
    -------
    DataFrame
        As from a fit's ``value()``: the rule, observed care, and each arm or group for all.

    Examples
    --------
    >>> import ssitr
    >>> trial = ssitr.datasets.two_arm("K").sample(400, 1000, rng=0)
    >>> value = evaluate("y ~ a | x1 + x2", trial, lambda rows: rows["x1"] > 0, rng=0)
    >>> list(value.index), bool(value.loc["observed", "gain_lower"] > 0)
    (['rule', 'observed', 'all 0', 'all 1'], True)
    """
    alpha, rng, n_jobs = check_alpha(alpha), generator(rng), worker_count(n_jobs)
    with on_cores(n_jobs):
        design = build_design(
            formula,
            data,
            unlabeled=unlabeled,
            adjust=adjust,
            propensity=None if is_learner(propensity) else propensity,
            weights=weights,
            cluster=cluster,
            cost=cost,
            treated=treated,
            maximize=getattr(rule, "maximize", True) if maximize is None else maximize,
            kind="fusion",
        )
    _refuse_own_rows(rule, design)
    labels, groups = read_labels(rule, design.arms)
    choice = read_choices(rule, design.blocks, labels)
    sample = design.sample.grouped(groups)
    models = nuisance_models(propensity, outcome_model, design.sample)
    with on_cores(n_jobs):
        scores = cross_fit(sample, models, make_folds(sample, rng), rng=rng, n_jobs=n_jobs)
        values = estimate_values(sample, scores, Policy.following(scores, choice))
    return value_frame(values, labels, alpha)


def _refuse_own_rows(rule: Any, design: Design) -> None:
    if not isinstance(rule, Rule) or rule.nobs != design.account.labeled:
        return
    influence = rule_values(rule).influence
    if influence is not None and influence.has_outcomes(design.sample.outcome):
        raise SsitrError(
            "This rule was fitted to these very rows, which would flatter it. Use its own "
            "value(), which holds rows out, or evaluate it on other patients."
        )
