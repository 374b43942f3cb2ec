from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

import ssitr
from ssitr.design.build import build_design
from ssitr.design.inputs import Inputs
from ssitr.models.features import Features
from ssitr.models.labeling import Labeling
from ssitr.models.learners import Models
from ssitr.models.propensity import clip_propensity, fit_propensity


def sample_of(name, n, big_n):
    data = ssitr.datasets.two_arm(name).sample(n, big_n, rng=0)
    return build_design(Inputs("y ~ a | x1 + x2 + x3 + x4 + x5 + x6", data)).sample


def propensity(sample):
    return fit_propensity(sample, Features.of(sample), Models(), None)(sample)


def test_the_propensity_approaches_weighted_logistic_regression_on_all_rows():
    sample = sample_of("O1", 300, 30_000)
    weights = np.where(sample.arm == 1, 1.5, 0.5)
    glm = sm.GLM(sample.arm, sample.rule, sm.families.Binomial(), var_weights=weights).fit()
    found = propensity(replace(sample, weights=weights))[:, 1]
    assert np.abs(found - glm.mu[:300]).mean() < 0.005


def test_the_propensity_of_a_trial_shrinks_toward_a_constant():
    sample = sample_of("S1", 400, 0)
    unshrunk = sm.Logit(sample.arm, sample.rule).fit(disp=0).predict()
    assert propensity(sample)[:, 1].std() < 0.7 * unshrunk.std()


def test_the_propensity_of_many_arms_approaches_the_multinomial_model():
    sample, rng = sample_of("S1", 8000, 0), np.random.default_rng(0)
    arm = (sample.rule[:, 1:4] + rng.gumbel(size=(8000, 3))).argmax(axis=1)
    expected = sm.MNLogit(arm, sample.rule).fit(disp=0).predict()
    assert np.abs(propensity(replace(sample, arm=arm, cost=np.zeros(3))) - expected).mean() < 0.015


def test_clipped_propensities_reach_their_floor_and_sum_to_one():
    chances, allowed = np.array([[0, 0.001, 0.999], [0.2, 0.3, 0.5]]), np.ones((2, 3), bool)
    clipped = clip_propensity(chances, np.full(3, 0.01), allowed)
    assert clipped == pytest.approx(np.array([[0.01, 0.01, 0.98], [0.2, 0.3, 0.5]]))


@pytest.mark.parametrize("pool_has_treatment", [True, False])
def test_the_labeling_model_recovers_the_chance_of_a_label(pool_has_treatment):
    sample = sample_of("MQ", 8000, 20_000)
    if not pool_has_treatment:
        unlabeled = np.arange(sample.n_rows) >= sample.n_labeled
        sample = replace(sample, arm=np.where(unlabeled, -1, sample.arm))
    truth = ssitr.datasets.two_arm("MQ").labeling(sample.rule[: sample.n_labeled, 1:])
    assert np.abs(Labeling.fit(sample, Features.of(sample))(sample) - truth).mean() < 0.01
