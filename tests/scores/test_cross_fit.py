from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

import ssitr
from ssitr.design.build import build_design
from ssitr.design.inputs import Inputs
from ssitr.models.learners import Models
from ssitr.scores.cross_fit import CrossFit
from ssitr.scores.folds import make_folds
from ssitr.scores.resampling import PERTURBATIONS
from ssitr.scores.thinning import thin

FORMULA = "y ~ a | x1 + x2 + x3 + x4 + x5 + x6"


def sample_of(name, n=300, big_n=500, **options):
    data = ssitr.datasets.two_arm(name).sample(n, big_n, rng=0)
    return build_design(
        Inputs(FORMULA, data.assign(site=np.arange(len(data)) % 40), **options)
    ).sample


def test_folds_are_stratified_by_arm_and_keep_clusters_whole():
    sample, rng = sample_of("O1"), np.random.default_rng(0)
    folds = make_folds(sample, rng)[:300]
    assert all(np.ptp(np.bincount(folds[sample.arm[:300] == a])) <= 1 for a in (0, 1))
    clustered = sample_of("O1", cluster="site")
    assert len(set(zip(clustered.cluster, make_folds(clustered, rng), strict=True))) == 40


def test_a_thinned_pool_keeps_its_share_of_the_weight_and_its_rows_in_any_order():
    sample = sample_of("S1", 100, 49_900)
    thinned = thin(sample)[1]
    assert (thinned.n_labeled, thinned.n_rows) == (100, 20_100)
    assert thinned.weights[:100].sum() / thinned.weights.sum() == pytest.approx(0.002)
    order = np.r_[:100, 49_999:99:-1]
    backwards = thin(replace(sample, rule=sample.rule[order], arm=sample.arm[order]))[1]
    assert np.array_equal(backwards.rule[100:], thinned.rule[:99:-1])


@pytest.mark.parametrize("outcome", [None, "linear"])
def test_no_row_is_scored_by_a_model_that_saw_its_fold(outcome):
    sample = sample_of("O3")
    first = CrossFit.of(sample, Models(None, outcome), 0, 1, 1)
    held = np.isin(range(sample.n_rows), first.splits[0].test)
    changed = replace(sample, outcome=sample.outcome + 100 * held[:300])
    second = replace(first, given=changed)
    before, after = first.held_out.imputed, second.held_out.imputed
    assert np.array_equal(before[held], after[held])
    assert not np.allclose(before[~held], after[~held])
    assert np.array_equal(
        first.trainings[0][1].scores().labeled, second.trainings[0][1].scores().labeled
    )


def test_a_linear_models_own_residuals_are_those_of_leaving_each_row_out():
    sample = sample_of("S3", 100, 0)
    scores, treated = (
        CrossFit.of(sample, Models(None, "linear"), 0, 1).training[1].scores(),
        sample.arm,
    )
    ols = sm.OLS(sample.outcome[treated == 1], sample.rule[treated == 1]).fit()
    assert scores.residuals[treated == 1] == pytest.approx(ols.get_influence().resid_press)


@pytest.mark.parametrize("name", PERTURBATIONS)
def test_multipliers_have_unit_mean_and_variance(name):
    multipliers = PERTURBATIONS[name](np.random.default_rng(0), 400_000)
    assert (multipliers.mean(), multipliers.var()) == pytest.approx((1, 1), abs=0.015)
