"""The entry point for linear rules."""

from functools import partial
from typing import Any

import numpy as np

from ssitr.api.models import describe_models
from ssitr.api.study import read_study, takes_study
from ssitr.design.build import Design
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.evaluation.resampling import PERTURBATIONS
from ssitr.options import is_number, one_of, positive_number, whole_number
from ssitr.results.base import Deferred
from ssitr.results.linear import LinearRule
from ssitr.rules.linear.analysis import LinearAnalysis
from ssitr.rules.linear.estimator import METHODS, Settings, optimal_labeled_share
from ssitr.rules.linear.evidence import weigh_evidence
from ssitr.rules.linear.support import check_support

MOST_RESAMPLES = 100_000


@takes_study
def fit(
    formula: str,
    data: Any,
    *,
    method: str = "corrected",
    labeled_share: float | None = None,
    bandwidth: float | None = None,
    n_resamples: int = 500,
    perturbation: str = "exponential",
    **options: Any,
) -> LinearRule:
    """Fit the best linear rule for choosing between two treatments.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``. The rule uses the covariates.
    data : DataFrame
        Any pandas, polars or Arrow frame. Rows whose outcome is missing are unlabeled.
    method : {"corrected", "supervised", "weighted", "pooled"}
        The default is the most accurate; the others are those of Li, Peng and Zhou.
    labeled_share : float, optional
        The weighted method's lambda, from 0 to 1; by default the paper's optimum.
    bandwidth : float, optional
        The weighted and pooled methods' kernel bandwidth, on the scale of ``params @ x``.
    n_resamples : int
        0 gives the point estimate only.
    perturbation : {"exponential", "beta"}
        The distribution of the resampling weights.
    **options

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
    study = read_study(fit, formula, data, **options)
    seed = int(study.generator.integers(2**63))
    design, models = study.prepare("linear")
    sample = design.sample
    settings = Settings(
        method,
        models,
        _labeled_share(labeled_share, method, sample),
        _bandwidth(bandwidth, method),
    )
    check_support(sample, design.spec.columns, [f"{design.treatment} = {a}" for a in design.arms])
    analysis = LinearAnalysis(sample, settings, perturbation, seed, study.n_jobs)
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
        errors_without_unlabeled=(
            Deferred(partial(analysis.errors_without_unlabeled, draws))
            if len(draws)
            else Deferred.of(np.full(draws.shape[1], np.nan))
        ),
        evaluate=estimator.objective,
    )


def _describe(analysis: LinearAnalysis, n_resamples: int) -> dict[str, str]:
    settings = analysis.settings
    form = "one index" if analysis.estimator.corrected.follows_index else "flexible"
    facts = describe_models(analysis.sample, settings.models, f"built in, {form}")
    if settings.method == "weighted":
        facts["Lambda"] = f"{settings.labeled_share:.3g}"
    return facts | {"Resamples": f"{n_resamples:,}"}
