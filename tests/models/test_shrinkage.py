"""The shrinkage and the regression, against enumeration and maximum likelihood."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from ssitr.models.builtin import shrinkage
from ssitr.models.builtin.links import Link, Log, Logit
from ssitr.models.builtin.regression import regress
from ssitr.models.builtin.shrinkage import Prior, adapted_variances, excess_variances, ridge

ERROR = 0.05


def enumerated(estimates, prior):
    """Return the posterior means and variances, summed over every assignment of scales."""
    scales = np.r_[0, np.geomspace(shrinkage.SMALLEST_SCALE * ERROR, prior.largest, 10)]
    states = np.array(list(product(range(len(scales)), repeat=len(estimates))))
    chance = np.exp(prior.support[0]) @ shrinkage._MIXTURES[:, states].prod(axis=2)
    chance *= norm.pdf(estimates, scale=np.hypot(scales[states], ERROR)).prod(axis=1)
    chance /= chance.sum()
    kept = scales[states] ** 2 / (scales[states] ** 2 + ERROR**2)
    mean = chance @ (kept * estimates)
    return mean, chance @ ((kept * estimates) ** 2 + kept * ERROR**2) - mean**2


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("z", [(0.3, -1, 0.5, 1.2), (6, 0.2, -2.5, 1), (-9, 4, 15, 3)])
def test_orthogonal_columns_get_the_exact_posterior_of_the_mixture(z, sparse):
    estimates, variances = ERROR * np.array(z), np.full(4, 0.1)
    prior = Prior(np.arange(4), np.zeros(4, np.intp), np.array([sparse]), np.zeros((1, 3)), 1.0)
    for _ in range(40):
        posterior = ridge(np.eye(4) / ERROR**2, estimates / ERROR**2, variances)
        variances = adapted_variances(posterior, prior, ERROR)
    mean, variance = enumerated(estimates, prior)
    spread = (posterior.root**2).sum(axis=0) + excess_variances(posterior, prior, ERROR)[0]
    assert posterior.mean == pytest.approx(mean, rel=1e-6)
    assert spread == pytest.approx(variance, rel=1e-6)


def test_ridge_is_the_normal_posterior():
    rng = np.random.default_rng(0)
    x, y, variances = rng.normal(size=(5, 8)), rng.normal(size=5), rng.exponential(size=8)
    posterior, gain = ridge(x.T @ x, x.T @ y, variances), variances[:, None] * x.T
    gain = gain @ np.linalg.inv(x @ gain + np.eye(5))
    assert posterior.mean == pytest.approx(gain @ y)
    assert posterior.root.T @ posterior.root == pytest.approx((np.eye(8) - gain @ x) * variances)
    assert posterior.retained.sum() == pytest.approx(np.trace(x @ gain))


@pytest.mark.parametrize(
    ("link", "family", "draw"),
    [
        (Link(), sm.families.Gaussian(), lambda rng, t: rng.normal(t)),
        (Logit(), sm.families.Binomial(), lambda rng, t: rng.logistic(t) > 0),
        (Log(), sm.families.Tweedie(var_power=1.5), lambda rng, t: rng.poisson(np.exp(t))),
    ],
    ids=["identity", "logit", "log"],
)
def test_the_regression_approaches_maximum_likelihood(link, family, draw):
    rng = np.random.default_rng(0)
    z, code = rng.normal(size=(3, 20_000)), rng.choice([-0.5, 0.5], (1, 20_000))
    x = sm.add_constant(z.T)
    x = np.hstack([x, x * code.T])
    y = 1.0 * draw(rng, x @ [-0.3, 0.6, -0.4, 0.3, 0.3, 0.5, 0.4, -0.6])
    expected = sm.GLM(y, x, family).fit().get_prediction(which="linear")
    main, effect = regress(z, y, np.ones(20_000), [link], code).parts(z)
    gaps = (main + code[0] * effect - expected.predicted) / expected.se
    assert np.sqrt(np.mean(gaps**2)) < 0.5
