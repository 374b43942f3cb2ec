import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ssitr.api.fit_tree import fit_tree
from ssitr.api.fuse import fuse
from ssitr.datasets.many_arms import many_arm
from ssitr.errors import SsitrError
from ssitr.results.storage import NotComputedError, dumps, loads

DESIGN = many_arm("F1")
DATA, SMALL = DESIGN.sample(rng=2), "y ~ arm | x + z"


def trial(seed, n=600, arms=("a", "b"), effect=2.0):
    """The last arm helps where x is positive, and harms elsewhere."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"arm": rng.choice(arms, n), "x": rng.normal(size=n), "z": rng.normal(size=n)}
    )
    return data.assign(y=rng.normal(data.z + effect * (data.arm == arms[-1]) * np.sign(data.x)))


def prose(result):
    return " ".join(str(result.summary()).split())


def test_many_arms_give_the_true_groups_and_a_good_honest_tree():
    result = fit_tree(DESIGN.formula, DATA, rng=0)
    truth = DESIGN.value(result.groups, result.predict(DESIGN.population))
    table = result.value()
    assert result.groups.tolist() == np.repeat(result.labels, 4).tolist()
    assert table.index.tolist() == ["rule", "observed", *(f"all {g}" for g in result.labels)]
    assert truth > DESIGN.rewards().mean().max() + 1
    assert abs(table.loc["rule", "value"] - truth) < 3 * table.loc["rule", "se"]
    assert table.loc["observed", "value"] == pytest.approx(DATA.y.mean())
    assert result.leaves()["n"].sum() == len(result.scores) == len(DATA)


def test_two_arms_are_not_fused_and_keep_their_type():
    result = fit_tree(SMALL, trial(0, arms=(0, 1)), depth=1, propensity=0.5, rng=0)
    predicted = result.predict(pd.DataFrame({"x": [-1, 1, None], "z": 0}, index=[5, 5, 2]))
    assert result.fusion is None
    assert result.groups.to_dict() == {0: 0, 1: 1}
    assert predicted.index.tolist() == [5, 5, 2]
    assert predicted.tolist() == [0, 1, pd.NA]


def test_scores_are_the_aipw_formula_for_a_known_propensity():
    data = trial(0, arms=("a", "b", "c"))
    chances, groups = {"a": 0.3, "b": 0.35, "c": 0.35}, {"a": "old", "b": "old", "c": "new"}
    result = fit_tree(SMALL, data, fuse=groups, propensity=chances, rng=0)
    raised = fit_tree(
        SMALL, data.assign(y=data.y + (data.index == 0)), fuse=groups, propensity=chances, rng=0
    )
    own = result.scores.columns == groups[data.arm[0]]
    expected = own / np.array([{"old": 0.65, "new": 0.35}[name] for name in result.scores])
    np.testing.assert_allclose((raised.scores - result.scores).iloc[0], expected, atol=1e-8)


def test_confounders_stay_out_of_the_tree():
    result = fit_tree("y ~ arm | z", trial(0), adjust="x", rng=0)
    assert set(result.tree.nodes["column"].dropna()) <= {"z"}
    assert result.predict(pd.DataFrame({"z": [0.0]})).notna().all()


def test_categories_split_by_name():
    data = trial(0).assign(site=lambda d: np.where(d.x > 0, "north", np.where(d.z > 0, "s", "w")))
    result = fit_tree("y ~ arm | site", data, depth=1, rng=0)
    assert "site is north -> b" in prose(result)
    with pytest.raises(SsitrError, match="east"):
        result.predict(pd.DataFrame({"site": ["east"]}))


def test_lower_is_better_mirrors_the_values():
    data = trial(1, arms=("a", "b", "c"))
    higher = fit_tree(SMALL, data, rng=0)
    lower = fit_tree(SMALL, data.assign(y=-data.y), maximize=False, rng=0)
    assert lower.predict(data).equals(higher.predict(data))
    np.testing.assert_allclose(lower.value()["value"], -higher.value()["value"], atol=1e-4)
    np.testing.assert_allclose(lower.value()["gain"], higher.value()["gain"], atol=1e-4)


def test_a_cost_is_the_same_as_a_lower_outcome():
    data, prices = trial(1, arms=("a", "b", "c")), {"a": 0.0, "b": 0.05, "c": 1.0}
    priced = fit_tree(SMALL, data, cost=prices, fuse=True, rng=0)
    net = fit_tree(SMALL, data.assign(y=data.y - data.arm.map(prices)), fuse=True, rng=0)
    assert priced.labels == ("a / b", "c")
    assert priced.predict(data).eq(net.predict(data)).mean() > 0.9
    np.testing.assert_allclose(priced.value(), net.value(), atol=0.04)


@pytest.mark.parametrize(("effect", "depth"), [(0.0, 0), (2.0, 1)])
def test_cross_validation_finds_the_depth(effect, depth):
    fits = [fit_tree(SMALL, trial(seed, effect=effect), depth="cv", rng=0) for seed in range(4)]
    assert sum(fit.depth == depth for fit in fits) >= 3
    assert "cross-validated" in prose(fits[0])


def test_the_value_of_a_tree_fitted_to_noise_is_not_optimistic():
    arms = tuple("abcdef")
    fits = []
    for seed in range(15):
        data = trial(seed, n=300, arms=arms, effect=0)
        fusion = fuse(SMALL, data, n_groups=3)
        fits.append(fit_tree(SMALL, data, fuse=fusion, prune=False, rng=seed))
    held_out = [fit.value().loc["observed", "gain"] for fit in fits]
    searched = [fit.tree.total_reward - fit.value().loc["observed", "value"] for fit in fits]
    assert abs(np.mean(held_out)) < 0.08
    assert np.mean(searched) > 0.25


def test_unlabeled_rows_move_the_tree_to_their_population():
    data = trial(0, n=1500)
    fresh = trial(1, n=1500)
    pools = [fresh[["x", "z"]][sign * fresh.x > 0] for sign in (-1, 1)]
    fits = [fit_tree(SMALL, data, unlabeled=pool, depth=0, rng=0) for pool in pools]
    assert [fit.predict(data).iloc[0] for fit in fits] == ["a", "b"]


def test_learners_and_binary_outcomes_are_reproducible_on_any_cores():
    data = trial(0, n=200, arms=("a", "b", "c")).assign(y=lambda d: d.y > 0)
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(3))
    options = {"propensity": LogisticRegression(), "outcome_model": forest, "fuse": False, "rng": 3}
    first, second = (fit_tree(SMALL, data, n_jobs=n, **options) for n in (1, 2))
    pd.testing.assert_frame_equal(first.value(), pickle.loads(pickle.dumps(second)).value())
    classified = fit_tree(SMALL, data, outcome_model=LogisticRegression(), rng=0)
    assert classified.value()["value"].between(0.3, 0.8).all()


@pytest.mark.parametrize("model", [None, "linear", RandomForestRegressor(2)])
@pytest.mark.parametrize("fusing", [True, False])
def test_an_arm_of_two_rows_is_handled(model, fusing):
    data = trial(0, n=120)
    data.loc[:1, "arm"] = "rare"
    result = fit_tree(SMALL, data, fuse=fusing, outcome_model=model, rng=0)
    assert np.isfinite(result.value()).all(axis=None)


def test_no_leaf_recommends_an_arm_that_none_of_its_rows_had():
    data = trial(0)
    data["arm"] = np.where(data.z > 0, "a", data.arm)
    data["y"] = data.y / 100 + (data.arm == "b") * (1 + 3 * data.z)
    result = fit_tree("y ~ arm | I(z > 0)", data, adjust="z", depth=1, rng=0)
    assert result.leaves()["followed"].min() > 0
    assert set(result.predict(data[data.z > 0])) == {"a"}


def test_degenerate_data_get_a_plain_statement():
    alike = fit_tree(SMALL, trial(0, arms=("a", "b", "c"), effect=0), fuse=True, rng=0)
    assert alike.labels == ("a / b / c",)
    assert "not proof that they are alike" in prose(alike)
    assert "outcome is constant" in prose(fit_tree(SMALL, trial(0).assign(y=0.1), rng=0))
    assert "makes no split" in prose(fit_tree(SMALL, trial(0), min_leaf=400, rng=0))


def test_names_stay_text():
    summary = fit_tree(SMALL, trial(0, arms=("<b>", "R&D", "50%_x")), rng=0).summary()
    assert "<b>" not in summary.as_html()
    assert r"R\&D" in summary.as_latex()


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 2.5},
        {"depth": "auto"},
        {"min_leaf": 0},
        {"search": "greedy"},
        {"fuse": "yes"},
        {"fuse": {"a": 1}},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(SsitrError, match=next(iter(options))):
        fit_tree(SMALL, trial(0), **options)


@pytest.mark.parametrize(
    ("name", "apart", "options"),
    [
        ("actg175", (0, 1), {}),
        ("ist", None, {}),
        ("washb", None, {}),
        ("dellavigna_pope", ("No Payment", "10c PieceRate"), {}),
        ("pdx_crc", ("LJC049", "BYL719 + binimetinib"), {"cluster": "line"}),
        ("airbnb_names", None, {}),
    ],
)
def test_real_trials(shared, name, apart, options):
    sources = (shared / "data" / "SOURCES.md").read_text()
    formula = re.search(rf"## {name}\.csv.*?Formula: `(.*?)`", sources, re.DOTALL)[1]
    result = fit_tree(formula, pd.read_csv(shared / "data" / f"{name}.csv"), rng=0, **options)
    assert result.fusion.n_groups <= 6
    assert apart is None or result.fusion.groups[list(apart)].is_unique
    assert np.isfinite(result.value()).all(axis=None)
    assert all(str(arm) in prose(result) for arm in result.arms)


def test_clusters_widen_the_intervals_and_an_arm_needs_two():
    data = trial(0, n=300, arms=("a", "b", "c")).assign(site=range(300))
    repeated = pd.concat([data] * 4)
    once = fit_tree(SMALL, data, fuse=False, rng=0).value()["se"]
    clustered = fit_tree(SMALL, repeated, cluster="site", fuse=False, rng=0).value()["se"]
    assert (clustered / once).iloc[1:].between(0.9, 1.4).all()  # Rows alone would give 0.5.
    with pytest.raises(SsitrError, match="'b' lie in one cluster"):
        fit_tree(SMALL, data.assign(site=data.site.where(data.arm != "b", -1)), cluster="site")


def test_sampling_weights_set_the_population():
    data = trial(0, n=1500)
    for sign, best in [(-1, "a"), (1, "b")]:
        weighted = data.assign(w=np.where(sign * data.x > 0, 5, 1))
        result = fit_tree(SMALL, weighted, weights="w", depth=0, rng=0)
        assert result.predict(data).iloc[0] == best
        mean = np.average(data.y, weights=weighted.w)
        assert result.value().loc["observed", "value"] == pytest.approx(mean)


def test_labeled_rows_overrule_wrong_imputations_on_a_large_pool():
    data = trial(0, n=12_000, effect=0)
    data["y"] += (data.arm == "b") * np.where(data.x > 0, 3, -0.7)
    data.loc[3000:, "y"] = np.nan
    result = fit_tree(SMALL, data, depth=1, outcome_model=DummyRegressor(), rng=0)
    assert (result.predict(data) == np.where(data.x > 0, "b", "a")).mean() > 0.97


def test_a_classifier_models_a_binary_outcome_in_a_group_whose_costs_differ():
    data = trial(0, arms=("a", "b", "c")).assign(y=lambda rows: rows["y"] > 0)
    options = {"fuse": {"a": 1, "b": 1, "c": 2}, "cost": {"b": 0.3}, "rng": 0}
    value = fit_tree(SMALL, data, outcome_model=LogisticRegression(), **options).value()
    net = data["y"] - 0.3 * (data["arm"] == "b")
    assert value.loc["all 1", "value"] == pytest.approx(net[data["arm"] != "c"].mean(), abs=0.04)


def test_a_pruned_tree_is_not_called_optimal():
    data = trial(0, effect=0)
    pruned, full = (
        fit_tree(SMALL, data, outcome_model="linear", prune=each, rng=0) for each in (True, False)
    )
    assert (pruned.tree.optimal, full.tree.optimal) == (False, True)
    assert pruned.tree.gap > full.tree.gap == 0
    assert "gained too little" in prose(pruned)
    assert "not exact" in prose(fit_tree(SMALL, data, prune=False, depth=3, search="lookahead"))


def test_noise_identifies_no_rule_in_a_real_trial_and_cross_validation_drops_its_splits(shared):
    data, formula = pd.read_csv(shared / "data" / "actg175.csv"), "cd496 ~ arms | ."
    for seed in range(3):
        noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(data), 5)))
        noisy = data[["cd496", "arms"]].join(noise.add_prefix("x"))
        assert not fit_tree(formula, noisy, rng=0).identified
        assert fit_tree(formula, noisy, depth="cv", rng=0).tree.n_leaves == 1


@pytest.mark.parametrize("model", [None, "linear"])
def test_tiny_arms_do_not_win_by_chance(model):
    arm, shares = np.repeat(range(7), [250] * 4 + [3, 5, 8]), []
    for seed in range(10):
        data = trial(seed, len(arm), effect=0).assign(arm=arm)
        result = fit_tree(SMALL, data, fuse=False, outcome_model=model, rng=0)
        shares.append((result.predict(data) > 3).mean())
    assert np.mean(shares) < 0.02


def test_a_doubtful_fusion_is_reported_and_not_used():
    for effect, n_groups in [(0.15, 1), (0.8, 2)]:
        data = trial(0, n=500, arms=tuple("abcd"), effect=effect)
        result, apart = (fit_tree(SMALL, data, fuse=each, rng=0) for each in (None, False))
        assert result.predict(data).equals(apart.predict(data))
        assert result.fusion.n_groups == n_groups
    assert "chooses among all arms" in prose(result)


def test_unfused_arms_are_recommended_as_given():
    data = trial(0, arms=(0, 1000, 2000))
    data["y"] += 2 * (data.arm == 1000) * data.z
    for result in (fit_tree(SMALL, data, fuse=True, rng=0), fuse(SMALL, data)):
        for each in (result, loads(dumps(result, complete=False))):
            assert set(each.predict(data)) == {0, 1000, 2000}


def test_a_large_group_has_one_short_label():
    data = trial(0, n=1000, arms=[f"regimen {k}" for k in range(8)])
    result, label = fit_tree(SMALL, data, depth=1, rng=0), "group 1 (7 arms)"
    assert result.labels == result.fusion.labels == (label, "regimen 7")
    assert set(result.predict(data)) == set(result.leaves()["action"]) == set(result.labels)
    assert f"all {label}" in result.value().index
    assert f"-> {label}" in prose(result)


def test_a_rule_of_one_arm_has_that_arms_value(shared):
    data = pd.read_csv(shared / "data" / "washb.csv")
    result = fit_tree("whz ~ tr | aged + sex + momage + momheight", data, depth="cv", rng=0)
    assert set(result.predict(data)) == {"WSH"}
    assert result.value().loc["rule", "value"] == result.value().loc["all WSH", "value"]


def test_stability_tells_a_real_split_from_noise_and_saves_no_rows():
    data = trial(0, n=300).set_axis(range(1000, 1300))
    data["site"] = np.resize(["p", "q", "r"], len(data))
    result = fit_tree(f"{SMALL} + site", data, depth=1, rng=0)
    with pytest.raises(NotComputedError, match="stability"):
        loads(dumps(result)).stability()
    found, saved = result.stability(), loads(dumps(result)).stability()
    assert found.splits.to_dict() == {"x": 1, "z": 0, "site": 0}
    assert found.rows[data.x.abs() > 0.5].min() == 1 > found.rows[data.x.abs() < 0.1].mean()
    assert (saved.rows, saved.agreement) == (None, pytest.approx(found.rows.mean()))
    assert saved.splits.equals(found.splits)
    assert fit_tree(SMALL, trial(0, n=300, effect=0), rng=0).stability().agreement < 0.9
