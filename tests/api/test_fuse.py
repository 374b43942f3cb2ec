import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import ndtri

from ssitr.api.fuse import fuse
from ssitr.datasets.many_arms import many_arm
from ssitr.errors import SsitrError

DESIGN = many_arm("F1")
FORMULA, DATA, COVARIATES = DESIGN.formula, DESIGN.sample(rng=1), ["x1", "x2", "x3"]


def together(groups):
    labels = groups.sort_index().to_numpy()
    return labels[:, None] == labels


def trial(rng, n_arms, size, outcome):
    data = pd.DataFrame(rng.normal(size=(n_arms * size, 3)), columns=COVARIATES)
    data["arm"] = np.repeat(np.arange(n_arms), size)
    return data.assign(y=outcome(data, rng))


@pytest.mark.parametrize("name", ["F1", "F2", "all different", "all alike"])
def test_true_groups_are_found(name):
    design = many_arm(name)
    fits = [fuse(FORMULA, design.sample(rng=seed), balance=design.balance) for seed in range(5)]
    assert sum((together(fit.groups) == together(design.groups)).all() for fit in fits) >= 4


@pytest.mark.parametrize(
    ("size", "outcome"),
    [
        (4, lambda d, rng: rng.normal(d.x1)),
        (100, lambda d, rng: rng.normal(d.x1, np.exp(d.x1 / 2) * (1 + 3 * (d.arm == 0)))),
        (100, lambda d, rng: rng.lognormal(d.x1 / 2)),
        (500, lambda d, rng: rng.random(len(d)) < 0.02),
    ],
    ids=["tiny arms", "unequal variances", "skewed", "rare"],
)
def test_arms_that_are_alike_fuse_despite_awkward_noise(size, outcome):
    samples = [trial(np.random.default_rng(seed), 8, size, outcome) for seed in range(10)]
    assert sum(fuse(FORMULA, data).n_groups == 1 for data in samples) >= 8


def test_clusters_are_not_mistaken_for_arm_effects():
    def outcome(data, rng):
        return rng.normal(rng.normal(size=len(data))[data.index // 20])

    samples = [trial(np.random.default_rng(seed), 8, 160, outcome) for seed in range(10)]
    samples = [data.assign(site=data.index // 20) for data in samples]
    assert sum(fuse(FORMULA, data, cluster="site").n_groups == 1 for data in samples) >= 9
    assert sum(fuse(FORMULA, data).n_groups == 1 for data in samples) <= 3


@pytest.mark.parametrize(("width", "effect"), [(100, 1.0), (40, 0.3)])
def test_noise_covariates_do_not_hide_the_groups(width, effect):
    rng = np.random.default_rng(0)
    data, arm = pd.DataFrame(rng.normal(size=(2000, width))).add_prefix("x"), np.arange(2000) % 8
    y = rng.normal(data.x1 + data.x3 + effect * (arm % 2) * (0.3 + data.x1 - data.x2))
    fusion = fuse(f"y ~ arm | {' + '.join(data)}", data.assign(arm=arm, y=y))
    assert fusion.labels == ("0 / 2 / 4 / 6", "1 / 3 / 5 / 7")
    assert fusion.grouping.is_decisive


def test_a_slope_that_prognosis_could_stand_for_is_still_compared():
    design = many_arm("F2")
    for seed in (58, 73):
        assert fuse(FORMULA, design.sample(rng=seed), balance=design.balance).n_groups == 4


def test_a_large_control_is_told_from_a_block_of_arms_on_a_rare_outcome():
    """The control is 3.7 standard errors below the rest, whose counts vary as if by chance."""
    events = np.round(22 + 4.6 * ndtri((np.arange(20) + 0.5) / 20))
    counts = [(157, 10_000)] + [(count, 1000) for count in events]
    rows = [pd.DataFrame({"arm": a, "y": np.arange(n) < k}) for a, (k, n) in enumerate(counts)]
    assert fuse("y ~ arm | 1", pd.concat(rows)).labels == ("0", "group 2 (20 arms)")


@pytest.mark.parametrize(("errors", "groups"), [(0, [0] * 6), (5, [0] + [1] * 5)])
def test_a_control_stands_apart_only_where_it_differs(errors, groups):
    def outcome(data, rng):
        return rng.normal(data.x1 + errors * np.sqrt(1 / 200 + 1 / 1000) * (data.arm > 0))

    samples = [trial(np.random.default_rng(seed), 6, 200, outcome) for seed in range(20)]
    assert sum(fuse(FORMULA, data).grouping.groups.tolist() == groups for data in samples) >= 17


def test_the_control_of_the_charitable_trial_is_told_from_its_offers(shared):
    """By regression the offers exceed it by 3.2 standard errors, and are alike (p = 0.79)."""
    data = pd.read_csv(shared / "data" / "charitable.csv")
    fusion = fuse("gave ~ arm | hpa + freq + years + mrm2 + female + couple + red0", data)
    assert fusion.labels == ("control", "group 2 (36 arms)")


def test_censored_times_are_not_compared_as_if_they_were_deaths():
    rng = np.random.default_rng(0)
    data = trial(rng, 4, 300, lambda d, r: r.exponential(np.where(d.arm > 1, 3, 1)))
    censored = rng.exponential(np.where(data.arm % 2, 2, 50))
    data = data.assign(y=np.minimum(data.y, censored), died=data.y < censored)
    assert fuse("Surv(y, died) ~ arm | x1", data, horizon=2).labels == ("0 / 1", "2 / 3")


def test_surrogates_lend_their_rows():
    data = trial(np.random.default_rng(0), 4, 600, lambda d, r: r.normal(0.4 * (d.arm > 1)))
    data = data.assign(s=data.y + 0.1 * data.x3, y=data.y.where(data.index % 30 == 0))
    assert fuse("y ~ arm | x1", data).n_groups == 1
    assert fuse("y ~ arm | x1", data, surrogates="s").labels == ("0 / 1", "2 / 3")


def test_arms_that_differ_only_in_curvature_are_told_apart():
    data = trial(np.random.default_rng(0), 4, 200, lambda d, r: r.normal(d.x1 * d.x2 * (d.arm > 1)))
    assert fuse(FORMULA, data).labels == ("0 / 1", "2 / 3")


@pytest.mark.parametrize("seed", range(4))
def test_units_and_orders_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    data = DESIGN.sample(rng=rng).sample(500, random_state=seed)
    names = pd.Series(rng.permutation(16), range(1, 17))
    changed = data.assign(
        y=5e3 - 1e-3 * data.y, x1=1 - data.x1, x2=1e6 * data.x2 + 1e9, arm=data.arm.map(names)
    )
    first = fuse(FORMULA, data)
    second = fuse("y ~ arm | x3 + x2 + x1", changed.iloc[::-1], maximize=False)
    renamed = second.groups[names].set_axis(names.index)
    np.testing.assert_array_equal(together(first.groups), together(renamed))
    np.testing.assert_allclose(first.path["strength"], second.path["strength"], rtol=1e-5)


def test_weights_reach_the_means_of_all_rows():
    pool = DATA[COVARIATES].assign(x2=DATA.x2 + 0.5)
    fusion = fuse(FORMULA, DATA, unlabeled=pool, calibration="empirical_likelihood")
    means = DATA[COVARIATES].mul(fusion.weights, axis=0).groupby(DATA.arm).sum()
    np.testing.assert_allclose(means - pd.concat([DATA[COVARIATES], pool]).mean(), 0, atol=1e-8)
    assert fusion.balance["after"].abs().max() < 1e-8 < fusion.balance["before"].abs().max()


def test_a_confounder_that_the_pool_lacks_is_predicted_for_the_target():
    data = DATA.assign(z=DATA.x2 + 0.1 * np.sin(DATA.index))
    fusion = fuse(FORMULA, data, adjust="z", unlabeled=DATA[COVARIATES].assign(x2=DATA.x2 + 0.6))
    assert fusion.weights @ data.z / 16 == pytest.approx(data.z.mean() + 0.3, abs=0.01)


def test_uncalibrated_coefficients_are_least_squares_in_each_group():
    data = many_arm("F2").sample(rng=0)
    fusion = fuse(FORMULA, data, calibration=None, maximize=False)
    X = sm.add_constant(data[COVARIATES])
    fitted = {}
    for label, rows in data.groupby(data.arm.map(fusion.groups)):
        reference = sm.OLS(rows.y, X.loc[rows.index]).fit()
        np.testing.assert_allclose(fusion.params.loc[rows.arm.iloc[0]], reference.params, atol=1e-3)
        fitted[label] = reference.predict(X)
    assert fusion.predict(data).tolist() == pd.DataFrame(fitted).idxmin(axis=1).tolist()


def test_predict_needs_no_confounder_and_keeps_missing_rows():
    fusion = fuse("y ~ arm | x1 + x2", DATA, adjust="x3")
    predicted = fusion.predict(pd.DataFrame({"x1": [1, 0], "x2": [2, None]}, index=[7, 7]))
    assert fusion.n_groups == 4
    assert predicted.index.tolist() == [7, 7]
    assert predicted.isna().tolist() == [False, True]


@pytest.mark.parametrize("penalty", ["adaptive", "l1"])
def test_the_user_may_set_the_number_of_groups_or_the_strength(penalty):
    for count in (1, 2, 3, 4, 7, 16):
        assert fuse(FORMULA, DATA, penalty=penalty, n_groups=count).n_groups == count
    for _, step in fuse(FORMULA, DATA, penalty=penalty).path.iloc[::12].iterrows():
        assert (
            fuse(FORMULA, DATA, penalty=penalty, strength=step.strength).n_groups == step.n_groups
        )


def test_a_cost_separates_arms_of_equal_outcome():
    fusion = fuse(FORMULA, many_arm("all alike").sample(rng=0), cost={1: 2.0, 2: 2.0})
    assert fusion.n_groups == 2
    assert fusion.labels[0] == "1 / 2"


def test_an_arm_that_cannot_be_balanced_is_reported():
    fusion = fuse(FORMULA, DATA.assign(x1=DATA.x1.where(DATA.arm != 3, 0)))
    assert fusion.arm_sizes.index[~fusion.arm_sizes["exact"]].tolist() == [3]
    assert "3 (x1 by" in " ".join(str(fusion.summary()).split())


@pytest.mark.parametrize("y", [0.1, DATA.x2])
def test_outcomes_that_no_arm_changes_fuse_and_say_so(y):
    fusion = fuse(FORMULA, DATA.assign(y=y))
    assert fusion.n_groups == 1
    assert "not proof" in " ".join(str(fusion.summary()).split())


def test_noise_free_groups_are_exact():
    assert fuse(FORMULA, DATA.assign(y=DATA.x2 * (DATA.arm % 3))).n_groups == 3


def test_stability_is_reproducible_and_survives_pickling():
    fusion = fuse(FORMULA, DATA, n_resamples=10, rng=0, n_jobs=1)
    copy = pickle.loads(pickle.dumps(fusion))
    shares, truth = fusion.stability().to_numpy(), together(DESIGN.groups)
    np.testing.assert_array_equal(copy.stability(), shares)
    assert shares[truth].mean() > 0.9
    assert shares[~truth].mean() < 0.05
    assert "Stability of the groups" in fusion.summary(stability=True).tables


@pytest.mark.parametrize(
    "options",
    [
        {"calibration": "raking"},
        {"calibration": True},
        {"penalty": "scad"},
        {"strength": -1},
        {"n_groups": 17},
        {"n_groups": 2, "strength": 1},
        {"curves": "yes"},
        {"propensity": "x1"},
        {"outcome_model": "linear"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(SsitrError, match=next(iter(options))):
        fuse(FORMULA, DATA, **options)
