import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import Ridge
from statsmodels.duration.survfunc import SurvfuncRight

import ssitr
from ssitr.datasets import CensoredDesign

FORMULA = "Surv(time, event) ~ a | x1 + x2"
OPTIONS = {"horizon": 2, "rng": 0}
COLON = "colon", "Surv(days, died) ~ arm | 1", "obs"
GBSG = "gbsg", "Surv(days, event) ~ hormon | 1", 0


@pytest.fixture(scope="module")
def data():
    return CensoredDesign(2).sample(1000, rng=0)


@pytest.fixture(scope="module")
def rule(data):
    return ssitr.fit(FORMULA, data, n_resamples=20, **OPTIONS)


@pytest.mark.parametrize(
    ("study", "estimand", "expected"),
    [  # From survfit in R's survival package, at 1,826 days.
        (COLON, "rmst", [1322.945652, 1450.514494, 1339.074591]),
        (COLON, "survival", [0.535370685, 0.634014687, 0.525668529]),
        (GBSG, "rmst", [1264.554906, 1414.003296]),
        (GBSG, "survival", [0.436805772, 0.581210067]),
    ],
)
def test_with_no_covariates_each_arm_is_kaplan_meiers(shared, study, estimand, expected):
    name, formula, arm = study
    rows = pd.read_csv(shared / "data" / f"{name}.csv")
    value = ssitr.evaluate(formula, rows, arm, horizon=1826, estimand=estimand)
    np.testing.assert_allclose(value["value"].iloc[2:], expected, rtol=1e-7)


@pytest.mark.parametrize("estimand", ["rmst", "survival"])
def test_with_no_censoring_the_outcome_is_an_ordinary_one(data, estimand):
    y = data["time"].clip(upper=2) if estimand == "rmst" else 1.0 * (data["time"] > 2)
    rows = data.assign(event=1, y=y)
    censored = ssitr.fit(FORMULA, rows, estimand=estimand, n_resamples=0, **OPTIONS)
    plain = ssitr.fit("y ~ a | x1 + x2", rows, n_resamples=0, rng=0)
    np.testing.assert_allclose(censored.params, plain.params, atol=1e-6)
    np.testing.assert_allclose(censored.value(), plain.value(), atol=1e-6)


def test_censoring_that_depends_on_a_covariate_is_undone():
    rng, n = np.random.default_rng(0), 4000
    x, a = rng.normal(size=n), rng.integers(2, size=n)
    time, end = rng.exponential(np.exp(x)), rng.exponential(2 * np.exp(np.tanh(x) - a / 2))
    rows = pd.DataFrame({"time": np.minimum(time, end), "event": time <= end, "a": a, "x": x})
    adjusted, crude = (
        ssitr.evaluate(f"Surv(time, event) ~ a | {terms}", rows, 1, **OPTIONS).loc["observed"]
        for terms in ("x", "1")
    )
    truth = np.minimum(time, 2).mean()
    assert adjusted["lower"] < truth < adjusted["upper"]
    assert crude["lower"] > truth


def test_the_rule_is_found_whatever_the_seed_and_order(data, rule):
    assert ((rule.predict(data) == 1) == (data["x2"] < 0.5)).mean() > 0.8
    again = ssitr.fit(FORMULA, data[::-1], n_resamples=0, horizon=2, rng=5)
    np.testing.assert_allclose(again.params, rule.params, atol=1e-6)


def test_the_summary_counts_follow_up_by_arm(data, rule):
    table, early = rule.summary().tables["Follow-up"], data[data["time"] < 2]
    np.testing.assert_array_equal(table[["censored", "events"]], pd.crosstab(early.a, early.event))
    medians = [SurvfuncRight(g.time, 1 - g.event).quantile(0.5) for _, g in data.groupby("a")]
    np.testing.assert_allclose(table["median follow-up"], medians)
    assert "mean survival time up to 2" in rule.summary().as_text()


def test_curves_are_kaplan_meiers_where_weights_are_constant(data):
    rows = data.assign(time=np.ceil(10 * data["time"]) / 10, event=1)
    report = ssitr.fit(FORMULA, rows, propensity=0.5, n_resamples=0, **OPTIONS).survival()
    for curve, (_, arm) in zip(report.curves[1:], rows.groupby("a"), strict=True):
        np.testing.assert_allclose(curve, [(arm["time"] > t).mean() for t in report.times])


def test_a_loaded_rule_plots_curves_whose_areas_are_its_values(rule, tmp_path):
    rule.save(tmp_path / "rule.json")
    loaded = ssitr.load(tmp_path / "rule.json")
    assert loaded.summary().as_text() == rule.summary().as_text()
    pyplot.switch_backend("agg")
    areas = [line.get_ydata()[1:].mean() * 2 for line in ssitr.plot.survival(loaded).lines]
    pyplot.close("all")
    np.testing.assert_allclose(areas, rule.value()["value"].drop("observed"), atol=0.03)


def test_an_ordinary_outcome_has_no_survival_plot(data):
    with pytest.raises(ssitr.SsitrError, match="not a censored time"):
        ssitr.plot.survival(ssitr.fit("time ~ a | x1", data, n_resamples=0))


def test_fits_with_other_models_are_paired_but_not_with_other_horizons(data, rule):
    tree = ssitr.fit_tree("Surv(time, event) ~ a | x2 + x3", data, horizon=2, rng=1)
    shorter = ssitr.fit(FORMULA, data, n_resamples=0, horizon=1, rng=0)
    assert list(ssitr.compare(rule, tree).differences["se"] > 0) == [True]
    assert "Not paired" in ssitr.compare(rule, shorter).summary().as_text()


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": "site", "weights": "w"},
        {"maximize": False, "cost": "price"},
        {"outcome_model": Ridge(), "estimand": "survival"},
        {"outcome_model": "linear", "method": "pooled", "adjust": "x3"},
        {"surrogates": "s", "method": "weighted", "cost": 0.01},
        {"surrogates": "s", "outcome_model": Ridge(), "cluster": "site"},
    ],
)
def test_options_leave_the_arms_values_near_the_plain_ones(data, options):
    at = np.arange(len(data))
    rows = data.assign(site=at % 50, w=1 + at % 3, price=at % 2 / 100, s=data["x1"] + np.sin(at))
    rows.loc[at % 3 == 0, ["time", "event"]] = np.nan
    found = ssitr.fit(FORMULA, rows, n_resamples=2, **OPTIONS, **options)
    plain = ssitr.evaluate(FORMULA, data, 1, estimand=options.get("estimand", "rmst"), **OPTIONS)
    assert (abs(found.value() - plain)["value"] < 2.5 * found.value()["se"]).iloc[1:].all()
    assert found.summary().tables["Follow-up"]["rows"].sum() == found.nobs == 666


def test_an_arm_without_events_does_not_outlive_the_horizon(shared):
    rows = pd.read_csv(shared / "data" / "colon.csv").query("arm != 'lev'")
    rows = rows.assign(died=rows["died"] * (rows["arm"] == "obs"))
    value = ssitr.evaluate("Surv(days, died) ~ arm | age + nodes", rows, "obs", horizon=1826, rng=0)
    assert 1825 < value.loc["all lev_5fu", "value"] <= 1826
