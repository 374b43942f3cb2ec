"""Arms that only some rows could get, as the user states or the data show."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import ssitr

FORMULA, QUICK = "y ~ a | age + x", {"rng": 0, "n_repeats": 1}
STATED = {"available": {"C": "age < 60"}}


def three_arms(n=1500):
    """C is only for the young, and gains 2. B gains 1 in the old, and loses 0.5 in the young."""
    rng = np.random.default_rng(0)
    age, (x, noise) = rng.uniform(30, 90, n).round(), rng.normal(size=(2, n))
    a = np.array(list("ABC"))[rng.integers(np.where(age < 60, 3, 2))]
    y = x + (a == "B") * np.where(age < 60, -0.5, 1) + 2 * (a == "C") + noise
    return pd.DataFrame({"y": y, "a": a, "age": age, "x": x, "site": np.arange(n) % 60})


@pytest.mark.parametrize("options", [{}, STATED])
def test_each_contrast_is_of_the_rows_that_could_get_both_arms(options):
    data = three_arms()
    found = ssitr.effects(FORMULA, data, **QUICK, **options)
    table, old = found.average(), data["age"] >= 60
    assert (abs(table["effect"] - [1.5 * old.mean() - 0.5, 2]) < 2.5 * table["se"]).all()
    assert table["population"].str.contains("age").tolist() == [False, True]
    assert found.scores["C"].isna().equals(old)
    assert found.scores.mean().to_numpy() == pytest.approx(table["effect"].to_numpy())
    assert np.isinf(found.predict(data)["C", "upper"]).equals(old)
    assert np.isfinite(found.predict(data)["B"]).all(axis=None)
    assert found.by("I(age < 60)")["effect"].isna().tolist() == [False, True, False, False]
    assert found.projection("I(age < 60)")["coef"].isna().tolist() == [False, False, True, True]
    assert "Population of 'C'" in found.summary().as_text()
    assert found.diagnostics().balance["after"].abs().max() < 0.15


@pytest.mark.parametrize("formula", [FORMULA, "y ~ a | x"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster": "site", "weights": "age"},
        {"propensity": dict.fromkeys("ABC", 1 / 3)},
        {"propensity": LogisticRegression(), "outcome_model": Ridge(), "prune": False},
        {"unlabeled": three_arms(1600)[["age", "x"]]},
        {"cost": {"B": 0.1, "C": 0.2}},
    ],
)
def test_a_tree_chooses_among_each_rows_own_arms(formula, options, tmp_path):
    data = three_arms()
    tree = ssitr.fit_tree(
        formula, data, **QUICK, **STATED, **options, fuse=False, depth=int(formula == FORMULA)
    )
    tree.save(tmp_path / "tree.json")
    for each in (tree, ssitr.load(tmp_path / "tree.json")):
        assert each.predict(data).tolist() == np.where(data["age"] < 60, "C", "B").tolist()
        assert "given to all but !(age < 60)" in each.value().loc["all C", "population"]
    assert tree.value().loc["all A", "gain"] == pytest.approx(1.5, abs=0.35)


def test_a_censored_outcome_with_gaps_and_a_surrogate_keeps_to_the_allowed_arms():
    data, rng = three_arms(), np.random.default_rng(1)
    data["t"], data["s"] = np.exp(data["y"] / 2), data["y"] + rng.normal(size=len(data))
    data["died"], data["x"] = rng.random(len(data)) < 0.8, data["x"].mask(data["site"] < 6)
    data.loc[::3, "t"] = np.nan
    options = QUICK | STATED | {"horizon": 3, "surrogates": "s"}
    tree = ssitr.fit_tree("Surv(t, died) ~ a | age + x", data, **options)
    assert not (tree.predict(data)[data["age"] >= 60] == "C").any()
    assert tree.value().loc["observed", "gain_lower"] > 0
    assert "not available" in " ".join(tree.summary().as_text().split())


def test_fused_groups_are_given_where_any_of_their_arms_is():
    data = three_arms()
    tree = ssitr.fit_tree(FORMULA, data, fuse={"A": "A", "B": "new", "C": "new"}, **QUICK, **STATED)
    assert set(tree.predict(data)) == {"new"}
    assert "population" not in tree.value()


def test_a_budget_counts_no_treatment_that_a_row_could_not_get():
    data = three_arms()
    chosen = ssitr.fit_tree(FORMULA, data, budget=0.3, **QUICK, **STATED).predict(data)
    assert 0.2 < (chosen != "A").mean() <= 0.3
    assert (data["age"][chosen == "C"] < 60).all()


def test_constant_effects_in_each_set_of_arms_show_no_heterogeneity():
    data = three_arms()
    data["y"] -= (data["a"] == "B") * np.where(data["age"] < 60, -0.5, 1)
    found = ssitr.effects(FORMULA, data, **QUICK, **STATED)
    assert found.heterogeneity().pvalue > 0.05


def test_a_platform_trials_propensity_may_be_zero_where_an_arm_was_closed():
    data = three_arms()
    data = data.assign(
        open=np.where(data["age"] < 60, 1 / 3, 0), other=lambda d: (1 - d["open"]) / 2
    )
    given = {"propensity": {"A": "other", "B": "other", "C": "open"}}
    overlap = ssitr.effects(FORMULA, data, **given, **QUICK, **STATED).diagnostics().overlap
    assert overlap["least"].to_numpy() == pytest.approx(1 / 3)
    with pytest.raises(ssitr.SsitrError, match="`available`"):
        ssitr.effects(FORMULA, data, **given)


@pytest.mark.parametrize("name", ["A", "M", "Z"])
@pytest.mark.parametrize("role", ["rule", "adjust"])
def test_a_site_that_never_treats_is_found_under_any_name(name, role):
    rng = np.random.default_rng(0)
    site, (x, noise) = rng.choice([name, "K", "P"], 900), rng.normal(size=(2, 900))
    a = (site != name) * rng.integers(2, size=900)
    data = pd.DataFrame({"y": 2 * a + x + noise, "a": a, "x": x, "site": site})
    formula, adjust = ("y ~ a | x + site", None) if role == "rule" else ("y ~ a | x", "site")
    rule = ssitr.fit(formula, data, adjust=adjust, n_resamples=0, **QUICK)
    assert rule.predict(data).tolist() == (site != name).tolist()
    assert rule.effects().average()["population"].item() == f"all but site = {name}"
    if role == "adjust":
        assert rule.predict(data[["x"]]).all()
        assert rule.predict(data.assign(site="new")).all()


@pytest.mark.parametrize(("had_it", "expected"), [(True, "C"), (False, "B")])
def test_a_gap_in_a_condition_follows_what_such_rows_were_given(had_it, expected):
    data = three_arms()
    data["age"] = data["age"].mask((data["site"] < 6) & (had_it | (data["a"] != "C")))
    tree = ssitr.fit_tree("y ~ a | x", data, depth=0, **QUICK, **STATED)
    assert set(tree.predict(data[data["age"].isna()])) == {expected}
    assert "A gap hides whether age < 60" in tree.account.describe()


@pytest.mark.parametrize(
    ("available", "message"),
    [
        ("age < 60", "Map each"),
        ({"C": 60}, "Map each"),
        ({"D": "age < 60"}, "no arm"),
        ({"C": "weight < 60"}, "weight"),
        ({"C": "age"}, "not true or false"),
        ({"C": "y > 0"}, "measured after"),
        ({"C": "age < 50"}, r"\d+ other rows received it"),
    ],
)
def test_a_wrong_condition_is_refused(available, message):
    with pytest.raises(ssitr.SsitrError, match=message):
        ssitr.effects(FORMULA, three_arms(), available=available)


def test_arms_that_never_meet_are_refused():
    data = three_arms().assign(a=lambda rows: np.where(rows["age"] < 60, "A", "B"))
    with pytest.raises(ssitr.SsitrError, match=r"determines the arm|two arms"):
        ssitr.effects("y ~ a | x", data, available={"A": "age < 60", "B": "age >= 60"})
