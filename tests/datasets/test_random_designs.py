import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import CensoredData, ecdf

from ssitr import SsitrError
from ssitr.datasets import random_design, two_arm
from ssitr.datasets.best_rule import best_linear_rule
from ssitr.datasets.covariates import quasi_uniform
from ssitr.datasets.outcomes import OUTCOMES

TRIAL = {"n": 40_000, "p": 4, "pool": 0, "confounding": "none", "allocation": 0.5}
SIMPLE = {"clusters": False, "weights": False}


def assert_mean(terms, truth, weights=1.0):
    weights = np.broadcast_to(weights, len(terms)) / np.mean(weights)
    errors = weights * (terms - truth)
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(len(errors))


@pytest.mark.parametrize("size", ["constant", "strong"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_trial_recovers_the_true_values(outcome, size):
    design = random_design(1, outcome=outcome, size=size, missing=True, **TRIAL | SIMPLE)
    data = design.sample(0)

    def rule(rows):
        return rows["x2"].isna() | (rows["x1"] > 0.3)

    truth = design.values(rule)
    for name, arms in {"rule": rule(data), "all 0": 0, "all 1": 1, "observed": data["a"]}.items():
        assert_mean(data.loc[data["a"] == arms, "y"], truth[name])
    assert (np.ptp(design.effect) < 1e-9) == (size == "constant")


@pytest.mark.parametrize("confounding", ["linear", "curved", "corner"])
def test_weights_recover_observed_care_in_a_cohort(confounding):
    traits = {"confounding": confounding, "allocation": 0.2, "weights": True, "clusters": False}
    design = random_design(2, outcome="normal", size="strong", **TRIAL | traits)
    data, truth = design.sample(0), design.values(lambda rows: rows["x1"] > 0)
    assert design.options == {"weights": "w"}
    assert_mean(data["y"], truth["observed"], data["w"])
    assert_mean(data["a"], 0.2, data["w"])
    treated = data[data["a"] == 1]
    assert abs(np.average(treated["y"], weights=treated["w"]) - truth["all 1"]) > 0.05


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("estimand", ["rmst", "survival"])
def test_kaplan_meier_within_strata_recovers_censored_values(estimand, tied):
    design = random_design(
        3, censoring=estimand, tied=tied, size="strong", **TRIAL | SIMPLE | {"p": 2}
    )
    data, horizon = design.sample(0).query("a == 1"), design.options["horizon"]
    times = np.arange(0.05, horizon, 0.1) if estimand == "rmst" else horizon
    total = 0
    for _, rows in data.groupby([data["x1"] > 0, data["x2"] > 0]):
        curve = ecdf(CensoredData.right_censored(rows["time"], rows["event"] == 0)).sf
        total += np.mean(curve.evaluate(times)) * len(rows) / len(data)
    truth = design.values(lambda rows: rows["x1"] > 0)["all 1"]
    assert total == pytest.approx(truth / (horizon if estimand == "rmst" else 1), abs=0.012)
    assert (data["time"].nunique() < 40) == tied


def test_sites_surrogates_gaps_and_labels_follow_their_traits():
    traits = {"n": 5000, "p": 8, "pool": 2, "outcome": "normal", "clusters": True}
    data = random_design(4, surrogate=0.9, missing=True, labeling="at random", **traits).sample(0)
    assert (data["y"].count(), len(data)) == (5000, 15_000)
    assert data["y"].corr(data["s"]) == pytest.approx(0.9, abs=0.02)
    assert data.filter(like="x").isna().mean().between(0.12, 0.28).sum() == 5
    assert data["x1"].groupby(data["site"]).transform("mean").var() > 0.05
    data = random_design(4, surrogate=0.9, labeling="dependent", **traits).sample(0)
    assert abs(data["s"].corr(data["y"].notna())) > 0.1


@pytest.mark.parametrize("form", ["linear", "bent", "kinked"])
def test_a_hyperplane_separates_benefit_from_harm(form):
    design = random_design(5, form=form, size="weak", p=10, outcome="count")
    index = design.params["Intercept"] + design.population @ design.params.iloc[1:]
    assert ((index > 0) == (design.effect > 0)).all()


@pytest.mark.parametrize("name", ["K", "Q", "R"])
def test_the_search_finds_rules_that_are_known_exactly(name):
    design = two_arm(name)
    x = design.covariates(quasi_uniform(18, 6))
    found = best_linear_rule(x, design.effect(x))
    assert found / np.linalg.norm(found) == pytest.approx(design.params.to_numpy(), abs=0.01)


def test_there_is_no_best_rule_without_a_unique_optimum():
    x = ndtri(quasi_uniform(16, 2))
    assert best_linear_rule(x, x[:, 0] ** 2 - 1) is None
    assert random_design(0, size="none", p=2).params is None
    assert random_design(0, size="constant", p=2).params is None


def test_a_seed_fixes_the_design_and_features_are_off():
    first, second = random_design(6), random_design(6)
    assert first.sample(0).equals(second.sample(0))
    assert (first.traits.censoring, first.traits.missing, first.traits.surrogate) == (None,) * 3


@pytest.mark.parametrize("traits", [{"shape": "bent"}, {"form": "wavy"}, {"missing": "often"}])
def test_an_unknown_trait_lists_the_known_ones(traits):
    with pytest.raises(SsitrError, match="Choose from"):
        random_design(0, **traits)
