"""Checks against lm and the naive formulas of references.R."""

from collections.abc import Iterator

import numpy as np

from ssitr.evaluation.coefficients import plain_interval
from ssitr.r.validation.study import Ask, CheckedStudy, Row, compare
from ssitr.rules.linear.kernel import default_bandwidth, smooth

_FITTED = 1e-6
_OBJECTIVES = ("supervised", "weighted", "pooled")


def baselines(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare each arm's linear model on its own rows, and the control arm's on all."""
    sample, n = study.sample, study.sample.n_labeled
    x = study.regressors[:n]
    answer = ask("linear_outcomes", x=x, a=study.arm, y=sample.reward)
    means = study.analysis("corrected").scorer.cross_fit.training[1].means
    yield compare("outcome model", means[np.arange(n), study.arm], answer["own_arm"], _FITTED)
    if np.linalg.matrix_rank(study.features[study.arm == 0]) == x.shape[1]:
        yield compare("baseline", means[:, 0], answer["baseline"], _FITTED)


def objectives(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the paper's scores, imputation and objectives, at its three estimates."""
    sample, n = study.sample, study.sample.n_labeled
    fits = {method: study.analysis(method).final for method in _OBJECTIVES}
    betas, paper = [fit.params for fit in fits.values()], fits["pooled"].paper
    assert paper is not None
    found, weights = study.analysis("pooled").scorer.cross_fit.training[1], paper.weights
    answer = ask(
        "objectives",
        rule=sample.rule,
        a=study.arm,
        y=sample.reward,
        baseline=found.means[:, 0],
        propensity=found.propensity[:, 1],
        w=weights,
        betas=betas,
    )
    yield compare("score", paper.contrasts, answer["scores"])
    imputed = [
        smooth(index, paper.contrasts, weights, default_bandwidth(index[:n]), precise=True)
        for index in betas @ sample.rule.T
    ]
    yield compare("kernel imputation", imputed, answer["imputation"])
    for method, fit in fits.items():
        yield compare(f"{method} objective", list(map(fit.objective, betas)), answer[method])


def intervals(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the three kinds of 95% interval, from the same resamples and tests."""
    analysis = study.analysis("corrected", None)
    estimate, freedom = analysis.final.params, analysis.training.scores.freedom
    resamples, limits, _ = analysis.inference(200)
    arrays = {"estimate": estimate, "resamples": resamples, **vars(limits)}
    answer = ask("intervals", alpha=0.05, freedom=freedom, **arrays)
    yield compare("skew interval", limits.at(0.05, freedom), answer["skew"])
    for method in ("percentile", "normal"):
        found = plain_interval(estimate, resamples, 0.05, method)
        yield compare(f"{method} interval", found, answer[method])
