import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import multivariate_normal

from ssitr.scores.fusion.criterion import count_prior, criterion, prior_variances, size_prior
from ssitr.scores.fusion.likelihood import Likelihood
from ssitr.scores.fusion.refine import refine


def partitions(n):
    found = [[0]]
    for _ in range(n - 1):
        found = [[*groups, g] for groups in found for g in range(max(groups) + 2)]
    return [np.array(groups) for groups in found]


def evidence_of(estimates, rng):
    roots = rng.normal(size=(*estimates.shape, 20))
    precision = roots @ np.swapaxes(roots, 1, 2)
    return Likelihood(precision, np.einsum("aij,aj->ai", precision, estimates))


def test_criterion_is_a_gaussian_marginal_likelihood():
    rng = np.random.default_rng(0)
    estimates, variances = rng.normal(size=(4, 2)), np.array([[0.7, 0.2]])
    evidence = evidence_of(estimates, rng)
    noise = np.einsum("ab,aij->aibj", np.eye(4), np.linalg.inv(evidence.precision)).reshape(8, 8)
    gaps = []
    for groups in partitions(4):
        between = np.kron(groups[:, None] == groups, np.diag(variances[0]))
        common = 1e6 * np.kron(np.ones((4, 4)), np.eye(2))
        likelihood = multivariate_normal(cov=noise + between + common).logpdf(estimates.ravel())
        prior = count_prior(evidence)[groups.max()] + gammaln(np.bincount(groups)).sum()
        sizes = evidence.precision[:, 0, 0] / evidence.precision[:, 0, 0].mean()
        prior += np.log(np.bincount(groups, sizes) / np.bincount(groups)).sum()
        gaps.append(criterion(evidence, groups, variances) + 2 * (likelihood + prior))
    assert np.ptp(gaps) < 1e-4


def test_the_arms_sizes_leave_each_number_of_groups_as_likely():
    chances = []
    for sizes in ([1.0] * 5, [20, 1, 1, 1, 0.1]):
        arms, total = Likelihood(np.reshape(sizes, (5, 1, 1)), np.zeros((5, 1))), np.zeros(5)
        for groups in partitions(5):
            own = size_prior(arms, arms.pooled(groups).precision, np.bincount(groups))
            total[groups.max()] += np.exp(own.sum() + count_prior(arms)[groups.max()])
        chances.append(total)
    np.testing.assert_allclose(*chances)


@pytest.mark.parametrize("start", [np.arange(6), np.array([0, 0, 0, 1, 1, 2])])
@pytest.mark.parametrize("seed", range(3))
def test_refinement_reaches_the_best_of_all_groupings(seed, start):
    rng = np.random.default_rng(seed)
    evidence = evidence_of(np.array([[0, 0], [2, 0], [0, 2]] * 2) + rng.normal(0, 0.2, (6, 2)), rng)
    variances = prior_variances(evidence)
    best = min(partitions(6), key=lambda groups: criterion(evidence, groups, variances))
    np.testing.assert_array_equal(refine(evidence, start, variances, None), best)
