"""Checks against glm, lm and the naive formulas of references.R."""

from collections.abc import Iterator

import numpy as np

from ssitr.evaluation.intervals import INTERVALS, interval
from ssitr.models.outcome import fit_linear
from ssitr.models.propensity import LogisticPropensity, treatment_regression
from ssitr.r.validation.study import Ask, Row, Study, compare
from ssitr.rules.linear.kernel import default_bandwidth, smooth

_FITTED = 1e-6
_OBJECTIVES = ("supervised", "weighted", "pooled")


def propensities(study: Study, ask: Ask) -> Iterator[Row]:
    """Compare the logistic model, before any clipping."""
    sample, features = study.sample, study.features
    rows = features.complete
    answer = ask(
        "logistic_propensity", x=study.regressors[rows], a=sample.arm[rows], n=len(study.arm)
    )
    ours = LogisticPropensity(treatment_regression(features).fit())(features)[:, 1]
    yield compare("propensity", ours, answer["propensity"], _FITTED)


def baselines(study: Study, ask: Ask) -> Iterator[Row]:
    """Compare each arm's linear model on its own rows, and the control arm's on all."""
    sample, features, n = study.sample, study.features, study.sample.n_labeled
    x = study.regressors[:n]
    answer = ask("linear_outcomes", x=x, a=study.arm, y=sample.reward)
    means = fit_linear(features, sample.reward, sample.weights[:n])(features.labeled)
    yield compare("outcome model", means[np.arange(n), study.arm], answer["own_arm"], _FITTED)
    if np.linalg.matrix_rank(features.labeled[:, study.arm == 0]) == x.shape[1]:
        yield compare("baseline", means[:, 0], answer["baseline"], _FITTED)


def objectives(study: Study, ask: Ask) -> Iterator[Row]:
    """Compare the paper's scores, imputation and objectives, at its three estimates."""
    sample, n = study.sample, study.sample.n_labeled
    estimators = {method: study.analysis(method).estimator for method in _OBJECTIVES}
    betas = [estimator.params for estimator in estimators.values()]
    nuisances = estimators["pooled"].nuisances
    fitted, random = nuisances.fitted, nuisances.labeling_is_random
    weights = np.full(n, 1 / n) if random else fitted.label_weights
    answer = ask(
        "objectives",
        rule=sample.rule,
        a=study.arm,
        y=sample.reward,
        baseline=fitted.outcome.baseline,
        propensity=fitted.propensity,
        w=weights,
        pool=np.arange(sample.n_rows) >= (n if random and n < sample.n_rows else 0),
        betas=betas,
    )
    yield compare("score", fitted.scores, answer["scores"])
    imputed = [
        smooth(index, fitted.scores, weights, default_bandwidth(index[:n]), precise=True)
        for index in betas @ sample.rule.T
    ]
    yield compare("kernel imputation", imputed, answer["imputation"])
    for method, estimator in estimators.items():
        yield compare(f"{method} objective", list(map(estimator.objective, betas)), answer[method])


def intervals(study: Study, ask: Ask) -> Iterator[Row]:
    """Compare the three kinds of 95% interval, from the same resamples."""
    analysis, freedom = study.analysis("corrected", None), study.sample.freedom
    estimate, resamples = analysis.estimator.params, analysis.resamples(200)
    answer = ask("intervals", estimate=estimate, resamples=resamples, alpha=0.05, freedom=freedom)
    for method in INTERVALS:
        limits = interval(estimate, resamples, 0.05, method, freedom)
        yield compare(f"{method} interval", limits, answer[method])
