"""The entry point for linear rules."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ssitr.api.models import describe_models, is_learner, nuisance_models
from ssitr.arrays import Seed
from ssitr.design.build import Design, build_design
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.evaluation.resampling import PERTURBATIONS
from ssitr.options import generator, is_number, one_of, positive_number, whole_number, worker_count
from ssitr.results.base import Deferred
from ssitr.results.linear import LinearRule
from ssitr.rules.linear.analysis import LinearAnalysis
from ssitr.rules.linear.estimator import METHODS, Settings, optimal_labeled_share
from ssitr.rules.linear.evidence import weigh_evidence
from ssitr.rules.linear.support import check_support
from ssitr.runtime.blocks import on_cores

MOST_RESAMPLES = 100_000


def fit(
    formula: str,
    data: Any,
    *,
    unlabeled: Any = None,
    adjust: str | Sequence[str] | None = None,
    method: str = "corrected",
    propensity: Any = None,
    outcome_model: Any = None,
    treated: Any = None,
    maximize: bool = True,
    weights: str | None = None,
    cluster: str | None = None,
    cost: float | Mapping[Any, float] | None = None,
    labeled_share: float | None = None,
    bandwidth: float | None = None,
    n_resamples: int = 500,
    perturbation: str = "exponential",
    rng: Seed = None,
    n_jobs: int | None = None,
) -> LinearRule:
    """Fit the best linear rule for choosing between two treatments.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``. The rule uses the covariates.
    data : DataFrame
        Any pandas, polars or Arrow frame. Rows whose outcome is missing are unlabeled.
    unlabeled : DataFrame, optional
        More rows with no outcome. They need only the rule's covariates.
    adjust : str or list of str, optional
        Confounders, used by every nuisance model and never by the rule.
    method : {"corrected", "supervised", "weighted", "pooled"}
        The default is the most accurate; the others are those of Li, Peng and Zhou.
    propensity : float, str or scikit-learn classifier, optional
        The known chance of the treated level, or its column, or a model to cross-fit. By
        default, logistic regression on all rows that have a treatment.
    outcome_model : "linear" or scikit-learn estimator, optional
        The paper's linear baseline, or a model to cross-fit. The default needs no tuning.
    treated : optional
        The level that counts as treatment; by default, the second in order.
    maximize : bool
        False where a lower outcome is better.
    weights, cluster : str, optional
        The columns of sampling weights and of clusters.
    cost : float or mapping, optional
        The price of treatment, or of each arm, in the outcome's units.
    labeled_share : float, optional
        The weighted method's lambda, from 0 to 1; by default the paper's optimum.
    bandwidth : float, optional
        The weighted and pooled methods' kernel bandwidth, on the scale of ``params @ x``.
    n_resamples : int
        0 gives the point estimate only.
    perturbation : {"exponential", "beta"}
        The distribution of the resampling weights.
    rng : int or Generator, optional
        Seeds the resamples and the folds.
    n_jobs : int, optional
        The number of cores; by default, all. It never changes a number.

    Examples
    --------
    >>> import ssitr
    >>> trial = ssitr.datasets.two_arm("K").sample(2000, 5000, rng=0)
    >>> res = ssitr.fit("y ~ a | x1 + x2", trial, propensity=0.5, rng=0)
    >>> res.params.round(1).to_dict()
    {'Intercept': -0.3, 'x1': 0.6, 'x2': 0.7}
    >>> res.predict(trial.assign(x1=2.0, x2=0.0)).unique()
    array([1])
    """
    method = one_of(method, "method", METHODS)
    perturbation = one_of(perturbation, "perturbation", PERTURBATIONS)
    if whole_number(n_resamples, "n_resamples", 0, MOST_RESAMPLES) == 1:
        raise SsitrError("One resample has no spread. Give n_resamples=0, or at least 2.")
    seed, n_jobs = int(generator(rng).integers(2**63)), worker_count(n_jobs)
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
            maximize=maximize,
        )
    sample = design.sample
    settings = Settings(
        method,
        nuisance_models(propensity, outcome_model, sample),
        _labeled_share(labeled_share, method, sample),
        _bandwidth(bandwidth, method),
    )
    check_support(sample, design.spec.columns, [f"{design.treatment} = {a}" for a in design.arms])
    analysis = LinearAnalysis(sample, settings, perturbation, seed, n_jobs)
    return _wrap(design, analysis, int(n_resamples))


def _labeled_share(share: Any, method: str, sample: Sample) -> float:
    if share is None:
        return optimal_labeled_share(sample)
    if method != "weighted":
        raise SsitrError("`labeled_share` belongs to method='weighted'. Remove it, or use that.")
    if not is_number(share) or not 0 <= share <= 1:
        raise SsitrError(f"`labeled_share` is {share!r}. Give a number from 0 to 1.")
    return float(share)


def _bandwidth(bandwidth: Any, method: str) -> float | None:
    if bandwidth is None:
        return None
    if method not in ("weighted", "pooled"):
        raise SsitrError("`bandwidth` belongs to method='weighted' or 'pooled'. Remove it.")
    if positive_number(bandwidth, "bandwidth") == np.inf:
        raise SsitrError("`bandwidth` is infinite. Give a positive number.")
    return float(bandwidth)


def _wrap(design: Design, analysis: LinearAnalysis, n_resamples: int) -> LinearRule:
    sample, estimator = design.sample, analysis.estimator
    draws = analysis.resamples(n_resamples)
    n_treated = int((sample.rule @ estimator.params >= 0).sum())
    return LinearRule(
        formula=design.formula,
        outcome=design.outcome,
        treatment=design.treatment,
        method=analysis.settings.method,
        arms=design.arms,
        maximize=sample.sign > 0,
        account=design.account,
        description=_describe(analysis, n_resamples),
        recommended=(sample.n_rows - n_treated, n_treated),
        spec=design.spec,
        adjust_columns=design.adjust_columns,
        estimate=estimator.params,
        draws=draws,
        freedom=sample.freedom,
        evidence=Deferred(partial(weigh_evidence, estimator)),
        values=Deferred(analysis.values),
        checks=Deferred(analysis.checks),
        errors_without_unlabeled=Deferred(partial(analysis.errors_without_unlabeled, draws)),
        evaluate=estimator.objective,
    )


def _describe(analysis: LinearAnalysis, n_resamples: int) -> dict[str, str]:
    settings = analysis.settings
    form = "one index" if analysis.estimator.corrected.follows_index else "flexible"
    facts = describe_models(analysis.sample, settings.models, f"built in, {form}")
    if settings.method == "weighted":
        facts["Lambda"] = f"{settings.labeled_share:.3g}"
    return facts | {"Resamples": f"{n_resamples:,}"}
