"""`objective` against a naive transcription of the paper's formulas."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import ssitr

DESIGN = ssitr.datasets.two_arm("S3")
DATA = DESIGN.sample(150, 250, rng=3).assign(chance=lambda d: 0.45 + 0.1 * (d["x1"] > 0))
X, A, Y = DATA[DESIGN.columns].to_numpy(), DATA["a"].to_numpy(), DATA["y"].to_numpy()[:150]


def paper(method, beta, share=None, bandwidth=None):
    n, big_n, design = 150, 250, sm.add_constant(X)
    pi = DATA["chance"].to_numpy()[:n]
    control = A[:n] == 0
    nu = sm.OLS(Y[control], design[:n][control]).fit().predict(design[:n])
    v = (Y - nu) * (A[:n] - pi) / (pi * (1 - pi))
    t = X @ beta
    h = bandwidth or 0.5 * t[:n].std(ddof=1) * n ** (-1 / 5)
    kernel = norm.pdf((t[:n] - t[:, None]) / h) / h
    m = kernel @ v / kernel.sum(axis=1)
    share = (n / big_n) ** 2 / (1 + (n / big_n) ** 2) if share is None else share
    supervised = np.mean(v * (t[:n] >= 0))
    weighted = share * supervised + (1 - share) * np.mean((m * (t >= 0))[n:])
    return {"supervised": supervised, "weighted": weighted, "pooled": np.mean(m * (t >= 0))}[method]


def fit(method, **options):
    return ssitr.fit(
        DESIGN.formula,
        DATA,
        method=method,
        propensity="chance",
        outcome_model="linear",
        n_resamples=0,
        **options,
    )


@pytest.mark.parametrize("method", ["supervised", "weighted", "pooled"])
def test_objectives_are_the_papers(method):
    res = fit(method)
    for beta in np.random.default_rng(0).normal(size=(4, 6)):
        assert res.objective(beta) == pytest.approx(paper(method, beta), abs=1e-7)


def test_lambda_and_the_bandwidth_can_be_set():
    res, beta = fit("weighted", labeled_share=0.7, bandwidth=0.9), DESIGN.params
    expected = paper("weighted", beta.to_numpy(), 0.7, 0.9)
    assert res.objective(beta[::-1]) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "method", "slack"),
    [("S1", "corrected", 0.002), ("Q", "corrected", 0.02), ("Q", "supervised", 0)],
)
def test_no_nearby_rule_does_much_better_on_the_objective(name, method, slack):
    """The default smooths its objective, so it may miss the highest step."""
    design = ssitr.datasets.two_arm(name)
    res = ssitr.fit(design.formula, design.sample(rng=0), method=method, n_resamples=0)
    nudges = np.random.default_rng(0).normal(0, 0.05, (50, len(res.params)))
    best = max(res.objective(res.params + nudge) for nudge in nudges)
    assert res.objective(res.params) >= (1 - slack) * best
