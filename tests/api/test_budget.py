from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import ssitr
from ssitr import SsitrError
from ssitr.results.storage import dumps, loads

FORMULA = "y ~ a | x1 + x2"


def trial(n=1000, effect=lambda d: 0.5 + 0.8 * d.x1 + 0.6 * d.x2, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x1", "x2"])
    data = data.assign(a=rng.integers(2, size=n), w=rng.uniform(0.2, 3, n), site=np.arange(n) % 40)
    data["benefit"] = effect(data)
    return data.assign(y=data.x1 + data.a * data.benefit + noise * rng.normal(size=n))


def linear(data, formula=FORMULA, n_resamples=0, **options):
    return ssitr.fit(formula, data, n_resamples=n_resamples, rng=0, n_jobs=1, **options)


def tree(data, formula=FORMULA, **options):
    return ssitr.fit_tree(formula, data, rng=0, n_jobs=1, **options)


both = pytest.mark.parametrize("fit", [linear, tree])


@both
def test_a_budget_is_met_on_all_weighted_rows_of_a_thinned_pool(fit):
    data, pool = trial(400), trial(50_000, seed=1).drop(columns=["y", "a"])
    res = fit(data, unlabeled=pool, weights="w", budget=0.2)
    rows = pd.concat([data, pool])
    assert 0.199 < np.average(res.predict(rows), weights=rows.w) <= 0.2


@both
@pytest.mark.parametrize("budget", [0.05, 0.3, 0.55])
def test_ties_never_exceed_a_budget(fit, budget):
    data = trial().round({"x1": 0, "x2": 0})
    assert budget / 3 < fit(data, budget=budget).predict(data).mean() <= budget


@both
def test_a_slack_budget_changes_nothing(fit):
    data = trial()
    free, slack = fit(data), fit(data, budget=0.95)
    assert free.predict(data).equals(slack.predict(data))
    pd.testing.assert_frame_equal(free.value(), slack.value().drop("random"))


@both
def test_values_are_free_of_the_price_and_beside_random(fit):
    data = trial()
    res = fit(data, budget=0.2)
    value, free = res.value()["value"], fit(data).value()["value"]
    assert list(value.index) == ["rule", "observed", "all 0", "all 1", "random"]
    np.testing.assert_allclose(value.iloc[1:4], free.iloc[1:])
    assert value["random"] == pytest.approx(0.8 * value["all 0"] + 0.2 * value["all 1"], abs=0.02)
    gain, truth = res.value().loc["all 0"], (res.predict(data) * data.benefit).mean()
    assert gain.gain_lower < truth < gain.gain_upper
    assert loads(dumps(res)).value().equals(res.value())
    assert "at most 20%" in str(res.summary())


def test_the_verdict_is_against_feasible_alternatives():
    res = linear(trial(effect=lambda d: 3 + d.x1), budget=0.2)
    assert res.value().loc["all 1", "gain_upper"] < 0
    assert res.identified
    assert "The rule does better" in str(res.summary())


@both
def test_the_same_benefit_for_all_uses_the_budget_and_does_not_beat_random(fit):
    data = trial(effect=lambda d: 1.0)
    res = fit(data, budget=0.3)
    assert 0.28 < res.predict(data).mean() <= 0.3
    assert res.value().loc["random", "gain_lower"] < 0 < res.value().loc["all 0", "gain_lower"]
    assert "does worse" not in str(res.summary())


def test_the_price_changes_the_slopes():
    """The rule's boundary lies along x2 with no budget, but the greatest benefits follow x1."""
    data = trial(3000, lambda d: np.tanh(2 * d.x2) + 4 * (d.x1 - 0.5).clip(lower=0), noise=0.3)
    free, res = linear(data).params, linear(data, budget=0.1).params
    assert res.x2 / res.x1 < 0.5 * free.x2 / free.x1


@pytest.mark.parametrize("method", ["corrected", "supervised", "weighted", "pooled"])
def test_resamples_are_of_the_budgeted_rule(method):
    data = trial()
    res = linear(data, budget=0.2, method=method, n_resamples=40)
    assert res.predict(data).mean() == pytest.approx(0.2)
    shares = (np.c_[np.ones(len(data)), data[["x1", "x2"]]] @ res.draws.T >= 0).mean(axis=0)
    assert shares.mean() == pytest.approx(0.2, abs=0.01)
    assert 0.005 < shares.std() < 0.02
    truth, limits = np.array([-ndtri(0.8), 0.8, 0.6]), res.conf_int(0.01)
    assert (limits.lower < truth / np.linalg.norm(truth)).all()
    assert (limits.upper > truth / np.linalg.norm(truth)).all()


@both
def test_direction_cost_and_clusters(fit):
    data = trial()
    res = fit(data, budget=0.2, cost=0.1, cluster="site")
    turned = fit(data.assign(y=-data.y), budget=0.2, cost=0.1, cluster="site", maximize=False)
    assert (res.predict(data) == turned.predict(data)).mean() > 0.98
    np.testing.assert_allclose(res.value()["value"], -turned.value()["value"], atol=0.02)
    assert (fit(data, budget=0.2, treated=0).predict(data) == 0).mean() <= 0.2


def test_a_budgeted_stump_is_that_of_brute_force():
    data = trial(300)
    res = tree(data, budget=0.25, depth=1, prune=False, min_leaf=10)
    gains, best = (res.scores[1] - res.scores[0]).to_numpy(), 0
    for name, sign, size in product(["x1", "x2"], [1, -1], range(10, 76)):
        best = max(best, gains[np.argsort(sign * data[name].to_numpy())[:size]].sum())
    assert gains @ res.predict(data) == pytest.approx(best)


def test_a_tree_uses_the_budget_where_no_price_does():
    data = trial(effect=lambda d: 2.0 * (d.x1 > 0) - 0.5, noise=0.3)
    res = tree(data, budget=0.2)
    assert (res.predict(data) * data.benefit).mean() > 0.97 * 0.2 * 1.5
    assert res.leaves()["n"].sum() == len(data)
    assert res.leaves()["n"].min() >= 63


def test_the_untreated_arm_is_never_fused():
    data = trial(1500)
    data["a"] = np.where(data.a, "new", np.where(data.index % 2, "none", "placebo"))
    formula = 'y ~ C(a, ref="none") | x1 + x2'
    assert tree(data, formula, fuse=True).groups.nunique() == 2
    res = tree(data, formula, fuse=True, budget=0.2)
    assert res.groups.nunique() == 3
    assert 0.19 < (res.predict(data) != "none").mean() <= 0.2
    assert "keeps it apart" in " ".join(str(loads(dumps(res)).summary()).split())
    with pytest.raises(SsitrError, match="group of its own"):
        tree(data, formula, budget=0.2, fuse={"none": 0, "placebo": 0, "new": 1})


@both
@pytest.mark.parametrize("budget", [0, 20, -0.1, "0.2", True, np.nan])
def test_a_budget_is_a_share(fit, budget):
    with pytest.raises(SsitrError, match="`budget` is"):
        fit(trial(100), budget=budget)


def test_a_budget_needs_an_intercept():
    with pytest.raises(SsitrError, match="intercept"):
        linear(trial(100), "y ~ a | 0 + x1", budget=0.2)


def test_a_best_cell_that_exceeds_the_budget_gives_way_to_smaller_ones():
    data = trial(2000, lambda d: 0.2 + (d.x1 > -0.5) + 0.5 * (d.x2 < 0.7), noise=0.5)
    data = data.assign(x1=data.x1 > -0.5, x2=data.x2 < 0.7)
    res = linear(data, budget=0.2, n_resamples=20)
    cell = data.x1 & ~data.x2
    assert res.predict(data).eq(cell).all()
    assert res.points().predict(data).eq(cell).all()
    assert res.recommend(data)["agreement"].min() > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_covariate_with_no_effect_divides_a_group_that_exceeds_the_budget(seed):
    data = trial(2000, lambda d: 2.0 * (d.x1 > 0), seed, noise=0.5)
    data["x1"] = data.x1 > 0
    res = linear(data, budget=0.2)
    assert (res.predict(data) * data.benefit).mean() > 0.98 * 0.4
    assert (res.points().predict(data) * data.benefit).mean() > 0.7 * 0.4


def test_the_intercepts_interval_covers_the_cut_off():
    def covers(seed):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(1000, 6))).add_prefix("x")
        data["a"] = rng.integers(2, size=1000)
        data["y"] = data["a"] * (0.5 + 0.6 * data["x0"]) + rng.normal(size=1000)
        res = ssitr.fit("y ~ a | .", data, propensity=0.5, budget=0.2, n_resamples=60, rng=seed)
        lower, upper = res.conf_int().loc["Intercept"]
        return lower < -0.8416 / np.hypot(1, 0.8416) < upper

    assert sum(map(covers, range(15))) >= 13
