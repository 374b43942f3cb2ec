"""Rows, arms, options and kinds of design."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from ssitr import SsitrError
from ssitr.design.limits import check_memory
from tests.design.building import build_design

POOL = pd.DataFrame({"x": [2.0, 3.0]})


def test_every_row_is_accounted_for(data):
    data.index = [f"r{row // 2}" for row in range(len(data))]
    for name, rows in {"y": [0, 1, 2], "x": [2, 3], "a": [1, 4], "z": [0, 3, 5]}.items():
        data[name] = data[name].mask(np.isin(np.arange(len(data)), rows))
    pool = pd.DataFrame({"x": [1.0, np.nan, 20.0]})
    before = data.copy()
    design = build_design("y ~ a | scale(x)", data, unlabeled=pool, adjust="z", missing="drop")
    account, sample = design.account, design.sample
    assert (account.given, account.labeled, account.unlabeled, account.dropped) == (123, 114, 4, 5)
    assert account.missing == {"x": 3, "a": 1, "z": 2}
    assert "5 dropped (3 missing x" in account.describe()
    x = np.r_[data.x.iloc[6:], data.x.iloc[:2], 1, 20]
    np.testing.assert_allclose(sample.rule[:, 1], (x - x.mean()) / x.std(ddof=1))
    np.testing.assert_array_equal(sample.outcome, data.y.iloc[6:])
    np.testing.assert_array_equal(sample.arm[-4:], [0, -1, -1, -1])
    np.testing.assert_array_equal(sample.adjust[-4:, 0], [np.nan, data.z.iloc[1], np.nan, np.nan])
    assert design.labeled_index.equals(data.index[6:])
    assert sample.rule.flags.c_contiguous
    assert not np.shares_memory(sample.outcome, data.y.to_numpy())
    pd.testing.assert_frame_equal(data, before)


def test_unlabeled_may_be_empty_and_its_outcomes_are_reported(data):
    assert build_design("y ~ a | x", data, unlabeled=pd.DataFrame()).account.unlabeled == 0
    design = build_design("y ~ a | x", data, unlabeled=data[:5])
    assert "in 5 rows of `unlabeled` was not used" in design.account.describe()


@pytest.mark.parametrize("arms", [(0, 1), (1, 2), (-1, 1), (False, True), ("ctl", "trt"), (0, 0.5)])
def test_any_coding_of_two_arms(data, arms):
    coded = data.assign(a=[arms[code] for code in data.a])
    design = build_design("y ~ a | x", coded, propensity=0.3, cost=2)
    assert repr(design.arms) == repr(arms)
    np.testing.assert_array_equal(design.sample.arm, data.a)
    np.testing.assert_allclose(design.sample.propensity[0], [0.7, 0.3])
    np.testing.assert_allclose(design.sample.reward, data.y - 2 * data.a)
    swapped = build_design("y ~ a | x", coded, treated=arms[0], maximize=False)
    assert (swapped.arms, swapped.sample.sign) == (arms[::-1], -1)
    np.testing.assert_array_equal(swapped.sample.arm, 1 - data.a)


def test_outcomes_and_treatments_may_be_expressions(data):
    design = build_design('I(h == "m") ~ I(k > 2) | x', data)
    np.testing.assert_array_equal(design.sample.outcome, data.h == "m")
    np.testing.assert_array_equal(design.sample.arm, data.k > 2)
    change = build_design("y - z ~ factor(a) | z", data)
    np.testing.assert_array_equal(change.sample.outcome, data.y - data.z)
    assert build_design("y ~ a | x", data.assign(y=True)).sample.outcome.tolist() == [1] * 120


def test_options_by_arm(data):
    data = data.assign(p=np.linspace(0.1, 0.4, 120), q=lambda d: 0.5 - d.p)
    given = {"mid": "p", "lo": "q", "hi": 0.5}
    for propensity in (given, pd.Series(given)):
        design = build_design("y ~ g | x", data, kind="tree", propensity=propensity, cost={"lo": 3})
        assert design.arms == ("hi", "lo", "mid")
        np.testing.assert_allclose(design.sample.propensity, np.c_[[0.5] * 120, data.q, data.p])
        np.testing.assert_array_equal(design.sample.cost, [0, 3, 0])
    data.loc[0, ["y", "p"]] = np.nan
    design = build_design("y ~ a | x", data, propensity="p")
    np.testing.assert_allclose(design.sample.propensity[:, 1], data.p[1:])


def test_weights_and_clusters(data):
    data["w"] = [0, np.nan, *data.x[2:]]
    design = build_design("y ~ a | z", data, unlabeled=data[["z"]][:3], weights="w", cluster="k")
    assert (design.account.zero_weight, design.account.missing) == (1, {"w": 1})
    np.testing.assert_allclose(design.sample.weights, [*data.x[2:] / data.x[2:].mean(), 1, 1, 1])
    np.testing.assert_array_equal(design.sample.cluster, [*data.k[2:] - 1, 4, 5, 6])
    pool = pd.DataFrame({"z": 0.0, "k": [4.0, np.nan, 9.0]})
    shared = build_design("y ~ a | z", data, unlabeled=pool, cluster="k")
    assert shared.sample.cluster[-2:].tolist() == [3, 4]
    pool = pd.DataFrame({"z": 0.0, "k": ["4", " ", "west"]})
    named = build_design("y ~ a | z", data, unlabeled=pool, cluster="k")
    np.testing.assert_array_equal(named.sample.cluster, shared.sample.cluster)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"a": 1}, {}, "only the arm 1"),
        ({"a": [0] + [1] * 119}, {}, "0 has 1 labeled row,"),
        ({"a": [0, 1, 2] * 40}, {}, r"3 arms \(0, 1, 2\).*fit_tree"),
        ({"a": ["0", "1", "n/a"] * 40}, {"kind": "tree"}, "'n/a'.*missing"),
        ({"a": ["A", "a ", "b"] * 40}, {"kind": "tree"}, "differ only"),
        ({"a": [0, 1, 2] * 40}, {"kind": "tree", "propensity": 0.5}, "map each arm"),
        ({"a": [0, 1, 2] * 40}, {"kind": "tree", "propensity": {0: 0.5}}, "lacks the arm 1, 2"),
        ({"y": np.nan}, {}, "has the outcome 'y'"),
        ({"x": np.nan}, {}, "'x' is missing in every labeled row"),
        ({}, {"missing": "omit"}, "Choose from 'keep', 'drop'"),
        ({"x": np.nan}, {"missing": "drop"}, "No labeled row is left.*120 missing x"),
        ({}, {"unlabeled": pd.DataFrame({"x": [1], "a": [2]})}, "2 has 0 labeled rows"),
        ({}, {"treated": "yes"}, "`treated` names 'yes'"),
        ({}, {"maximize": "False"}, "True or False"),
        ({}, {"adjust": 3}, "`adjust` must be terms"),
        ({}, {"adjust": "z + a"}, "'a' is the treatment"),
        ({}, {"propensity": 1}, "strictly between"),
        ({}, {"propensity": True}, "not a bool"),
        ({}, {"propensity": np.full(119, 0.5)}, r"shape \(119,\).*120 rows"),
        ({}, {"propensity": np.full((120, 2), 0.5)}, "frame whose columns are named"),
        ({}, {"propensity": pd.Series(0.5, range(119, -1, -1))}, "index of `propensity`"),
        ({}, {"propensity": ["patient"] * 120}, "not a list.$"),
        ({}, {"outcome_model": {0: "z"}}, "`outcome_model` lacks the arm 1"),
        (
            {"m": [np.nan] + [1] * 119},
            {"outcome_model": {0: "m", 1: "z"}},
            "missing .* 1 row of 'm'",
        ),
        (
            {},
            {"outcome_model": {0: np.ones(120), 1: 1}, "unlabeled": POOL},
            "column of both frames",
        ),
        ({}, {"cost": "z", "unlabeled": POOL}, "`unlabeled` has no column 'z'"),
        ({}, {"propensity": {0: 0.25, 1: 0.25}}, "sum to 0.5"),
        ({"p": [0, np.nan] + [0.5] * 118}, {"propensity": "p"}, "2 labeled rows of 'p'"),
        ({}, {"cost": np.nan}, "finite number"),
        ({}, {"cost": {"drug": 1}}, "no arm"),
        ({}, {"weights": "z"}, "negative"),
        ({}, {"weights": "g"}, "must be numbers"),
        ({}, {"weights": np.ones(120)}, "column's name"),
        ({"site": "one"}, {"cluster": "site"}, "cluster 'one'"),
    ],
)
def test_bad_input_is_explained(data, change, options, message):
    with pytest.raises(SsitrError, match=message):
        build_design("y ~ a | x", data.assign(**change), **options)


def test_an_arm_that_loses_every_row_is_named(data):
    design = build_design("y ~ g | x", data.assign(x=data.x.mask(data.g == "lo")), missing="drop")
    assert "Every row of the arm 'lo' was dropped." in design.account.notes


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e7)])
def test_aliasing_depends_on_no_unit_or_origin(data, unit, origin):
    data = data.assign(total=data.x + 2 * data.z, x=data.x * unit + origin)
    assert "Aliased" not in build_design("y ~ a | x + z + k", data).account.describe()
    design = build_design("y ~ a | x + k + z + total + one", data.assign(one=unit))
    assert design.sample.rule.shape[1] == 6
    assert "'total' is collinear with 'x', 'z'; 'one' is constant." in design.account.describe()


@pytest.mark.parametrize("kind", ["linear", "tree"])
def test_no_column_is_dropped_for_want_of_rows(data, kind):
    formula = "y ~ a | poly(x, 4) + poly(z, 4) + I(z > -9)"
    design = build_design(formula + " + k + I(2 * k)", data[:6], adjust="exp(x)", kind=kind)
    assert "12 columns for 6 labeled rows" in design.account.describe()
    assert design.adjust_columns == ("exp(x)",)
    assert "'I(z > -9)' is constant; 'I(2 * k)' is collinear with 'k'." in design.account.describe()
    assert design.sample.rule.shape[1] == (12 if kind == "linear" else 10)


def test_each_column_knows_its_term(data):
    data.loc[:9, ["x", "z"]] = np.nan
    design = build_design("y ~ a | g + poly(x, 2) + log(x) + h:z", data)
    assert list(zip(design.spec.columns, design.term_of, strict=True)) == [
        ("Intercept", -1), ("g[T.lo]", 0), ("g[T.mid]", 0),
        ("poly(x, 2)[1]", 1), ("poly(x, 2)[2]", 1), ("is.na(x)", 1), ("log(x)", 2),
        ("h[f]:z", 3), ("h[m]:z", 3), ("is.na(z)", 3),
    ]  # fmt: skip


def test_a_level_of_unlabeled_rows_only_is_named(data):
    pool = pd.DataFrame({"g": ["new"]})
    assert "level 'new' of 'g'" in build_design("y ~ a | g", data, unlabeled=pool).account.notes[0]
    design = build_design("y ~ a | g", data, unlabeled=pool, kind="tree")
    assert "level 'new' of 'g'" in design.account.describe()
    assert design.splits[-1].tolist() == [0, 0, 0, 1]


def test_a_tree_splits_on_every_level(data):
    data = data.assign(one=1.0, twice=2 * data.x)
    design = build_design("y ~ k | 0 + x + g + h + one + twice", data, adjust="x + z", kind="tree")
    assert design.spec.columns == ("x", "g[hi]", "g[lo]", "g[mid]", "h[m]", "one", "twice")
    assert design.model_spec.columns == ("Intercept", "x", "g[T.lo]", "g[T.mid]", "h[T.m]")
    for name, (variable, level) in design.spec.indicators.items():
        column = design.splits[:, design.spec.columns.index(name)]
        np.testing.assert_array_equal(column, data[variable] == level)
    assert len(design.spec.indicators) == 4
    assert "'one' is constant; 'twice' is collinear with 'x'" in design.account.describe()
    assert design.adjust_columns == ("z",)
    assert design.balance_columns == (*design.model_spec.columns[1:], "z")
    np.testing.assert_array_equal(design.balance, np.c_[design.sample.rule[:, 1:], data.z])


def test_fusion_with_no_covariates_or_chosen_balance(data):
    design = build_design("y ~ g | 1", data, kind="fusion")
    assert (design.sample.rule.shape, design.balance.shape) == ((120, 1), (120, 0))
    assert design.spec is design.model_spec
    design = build_design("y ~ g | x", data, kind="fusion", balance="z + I(x^2)")
    np.testing.assert_array_equal(design.balance, np.c_[data.z, data.x**2])


def test_a_large_pool_costs_about_one_matrix():
    names = [f"x{number}" for number in range(20)]
    pool = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 20)), columns=names)
    data = (-pool[:200]).assign(y=1.0, a=[0, 1] * 100)
    pool.iloc[::1000, 3] = np.nan
    build_design("y ~ a | x0", data)
    tracemalloc.start()
    design = build_design("y ~ a | .", data, unlabeled=pool, missing="drop")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * design.sample.rule.nbytes
    np.testing.assert_array_equal(design.sample.rule[200:, 1:], pool.dropna())


def test_limits(data):
    with pytest.raises(SsitrError, match="GB"):
        check_memory(10**10, 1000)
    many = data.sample(2400, replace=True, random_state=0)
    with pytest.raises(SsitrError, match="500 arms"):
        build_design("y ~ a | x", many.assign(a=np.arange(2400) % 600), kind="tree")
    with pytest.raises(SsitrError, match="2,400 distinct values"):
        build_design("y ~ a | C(id)", many.assign(id=range(2400)))


@pytest.mark.parametrize(
    ("name", "formula", "counts"),
    [
        ("actg175_two_arm", "cd496 ~ ddi | race + scale(age) + log(wtkg)", (670, 376, 0)),
        ("washb", "whz ~ tr | sex + momage + momedu + momheight + hfiacat", (4695, 0, 0)),
        ("dellavigna_pope", "buttonpresses ~ treatmentname | 1", (9861, 0, 0)),
        ("ist", "independent6m ~ arm | age + stype", (19285, 150, 0)),
    ],
)
def test_real_data(shared, name, formula, counts):
    account = build_design(formula, pd.read_csv(shared / f"data/{name}.csv"), kind="tree").account
    assert (account.labeled, account.unlabeled, account.dropped) == counts


def test_predictions_made_elsewhere_follow_their_rows(data):
    data = data.set_axis(range(240, 0, -2)).assign(
        y=lambda d: d.y.mask(d.k == 1), p=0.4 + data.x.values / 50
    )
    order = np.argsort(data.y.isna().to_numpy(), kind="stable")
    by_arm = pd.DataFrame({1: data.p, 0: 1 - data.p})
    for given in (data.p, data.p.to_numpy(), data.p.tolist(), by_arm, {0: 1 - data.p}):
        sample = build_design("y ~ a | x", data, propensity=given).sample
        np.testing.assert_allclose(sample.propensity[:, 1], data.p[data.y.notna()])
    for given in ({"1": "z", 0: data.x.to_numpy()}, pd.DataFrame({"1": data.z, "0": data.x})):
        sample = build_design("y ~ a | h", data, outcome_model=given, maximize=False).sample
        np.testing.assert_array_equal(sample.means, data[["x", "z"]].iloc[order])
    design = build_design(
        "y ~ a | .", data, outcome_model={0: "x", 1: "z"}, cost="k", propensity="p"
    )
    assert design.spec.variables == ("g", "h")


def test_prices_by_row_survive_taking_and_grouping(data):
    data.loc[100:, "y"] = np.nan
    cost = {"lo": "x", "mid": 2}
    sample = build_design("y ~ g | z", data, cost=cost, maximize=False, kind="tree").sample
    prices = np.c_[np.zeros(120), data.x, np.full(120, 2)]
    reward = (-data.y - np.select([data.g == "lo", data.g == "mid"], [data.x, 2]))[:100].to_numpy()
    rows = np.array([3, 3, 50, 99, 110])
    np.testing.assert_array_equal(sample.prices, prices)
    np.testing.assert_array_equal(sample.take(rows).prices, prices[rows])
    grouped = sample.grouped(np.array([0, 1, 1]))
    share = (data.g[:100] == "lo").sum() / (data.g[:100] != "hi").sum()
    np.testing.assert_allclose(grouped.prices[:, 1], share * data.x + (1 - share) * 2)
    for each in (sample, grouped, grouped.grouped(np.array([0, 0]))):
        np.testing.assert_allclose(each.reward, reward)
        np.testing.assert_allclose(each.take(rows).reward, reward[rows[:4]])
    assert grouped.n_arms == 2


def test_a_groups_price_follows_the_sampling_weights(data):
    data = data.assign(w=np.where(data.g == "lo", 3.0, 1.0))
    sample = build_design("y ~ g | z", data, cost={"lo": 1}, weights="w", kind="tree").sample
    pooled = data.query("g != 'hi'")
    share = np.average(pooled.g == "lo", weights=pooled.w)
    assert sample.grouped(np.array([0, 1, 1])).cost[1] == pytest.approx(share)
