from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from ssitr.models.stepwise import Family, choose_terms

import ssitr
from ssitr.design.build import build_design
from ssitr.models.features import Features
from ssitr.models.labeling import LabelingRegressions, random_labeling_p_value
from ssitr.models.learners import Models
from ssitr.models.propensity import clip_propensity, fit_propensity, treatment_regression
from ssitr.scores.folds import make_folds, thin
from ssitr.scores.scores import cross_fit


def sample_of(name, n=300, big_n=500, **options):
    design = ssitr.datasets.two_arm(name)
    data = design.sample(n, big_n, rng=0).assign(site=lambda d: np.arange(len(d)) % 40)
    return build_design("y ~ a | x1 + x2 + x3 + x4 + x5 + x6", data, **options).sample


def test_the_propensity_is_weighted_logistic_regression_on_all_rows():
    sample = sample_of("O1", 300, 70_000)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, sample.n_rows)
    features = Features.of(replace(sample, weights=weights))
    glm = sm.GLM(sample.arm, sample.rule, sm.families.Binomial(), var_weights=weights).fit()
    assert fit_propensity(features, None, None)(features)[:, 1] == pytest.approx(glm.mu[:300])


def test_a_perturbed_propensity_is_the_refit_to_first_order():
    sample = sample_of("O1", 300, 5000)
    multipliers = np.random.default_rng(0).standard_exponential(sample.n_rows)
    features = Features.of(sample)
    regression, x = treatment_regression(features), features.observed(slice(None)).T
    refit = sm.GLM(sample.arm, x, sm.families.Binomial(), var_weights=multipliers).fit().params
    move = np.linalg.norm(refit - regression.fit())
    assert np.linalg.norm(regression.fit(multipliers) - refit) < 0.1 * move


def test_the_propensity_of_many_arms_approaches_the_multinomial_model():
    sample, rng = sample_of("S1", 20_000, 0), np.random.default_rng(0)
    arm = (sample.rule[:, 1:4] + rng.gumbel(size=(20_000, 3))).argmax(axis=1)
    features = Features.of(replace(sample, arm=arm, cost=np.zeros(3)))
    expected = sm.MNLogit(arm, sample.rule).fit(disp=0).predict()
    assert fit_propensity(features, None, None)(features) == pytest.approx(expected, abs=0.003)


def test_clipped_propensities_reach_their_floor_and_sum_to_one():
    clipped = clip_propensity(np.array([[0, 0.001, 0.999], [0.2, 0.3, 0.5]]), np.full(3, 0.01))
    assert clipped == pytest.approx(np.array([[0.01, 0.01, 0.98], [0.2, 0.3, 0.5]]))


@pytest.mark.parametrize("pool_has_treatment", [True, False])
def test_the_labeling_model_recovers_the_chance_of_a_label(pool_has_treatment):
    sample = sample_of("MQ", 20_000, 50_000)
    if not pool_has_treatment:
        unlabeled = np.arange(sample.n_rows) >= sample.n_labeled
        sample = replace(sample, arm=np.where(unlabeled, -1, sample.arm))
    features = Features.of(sample)
    truth = ssitr.datasets.two_arm("MQ").labeling(sample.rule[: sample.n_labeled, 1:])
    assert LabelingRegressions(features).fit()(features) == pytest.approx(truth, abs=0.03)


def test_the_labeling_test_is_the_score_test():
    sample = sample_of("Q")
    labeled = (np.arange(sample.n_rows) < sample.n_labeled).astype(float)
    null = sm.GLM(labeled, sample.rule[:, :1], sm.families.Binomial()).fit()
    expected = null.score_test(np.column_stack([sample.rule[:, 1:], sample.arm]), observed=False)
    assert random_labeling_p_value(Features.of(sample)) == pytest.approx(float(expected[1].item()))


def test_stepwise_search_finds_the_true_terms_and_drops_a_decoy():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(40, 400))
    columns[0] = columns[3] + columns[7] + 0.5 * columns[0]
    target = columns[3] + columns[7] + 0.3 * rng.normal(size=400)
    (chosen,) = choose_terms(np.ones((1, 400)), [Family(columns, 5)], target, np.ones(400))
    assert chosen.tolist() == [3, 7]


def test_folds_are_stratified_by_arm_and_keep_clusters_whole():
    sample, rng = sample_of("O1"), np.random.default_rng(0)
    folds = make_folds(sample, rng)[:300]
    assert all(np.ptp(np.bincount(folds[sample.arm[:300] == a])) <= 1 for a in (0, 1))
    clustered = sample_of("O1", cluster="site")
    assert len(set(zip(clustered.cluster, make_folds(clustered, rng), strict=True))) == 40


def test_a_thinned_pool_keeps_its_share_of_the_weight():
    thinned = thin(sample_of("S1", 100, 49_900), np.random.default_rng(0))
    assert (thinned.n_labeled, thinned.n_rows) == (100, 10_100)
    assert thinned.weights[:100].sum() / thinned.weights.sum() == pytest.approx(0.002)


@pytest.mark.parametrize("outcome", [None, "linear"])
def test_no_row_is_scored_by_a_model_that_saw_its_fold(outcome):
    sample = sample_of("O3")
    folds = make_folds(sample, np.random.default_rng(0))
    changed = replace(sample, outcome=sample.outcome + 100 * (folds[:300] == 0))
    first, second = (
        cross_fit(s, Models(None, outcome), folds, rng=np.random.default_rng(0), n_jobs=1).imputed
        for s in (sample, changed)
    )
    assert np.array_equal(first[folds == 0], second[folds == 0])
    assert not np.allclose(first[folds == 1], second[folds == 1])
