"""Competing risks and delayed entry."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ssitr
from ssitr import SsitrError
from tests.design.building import build_design

PROMPT, DELAYED = "Surv(time, status)", "Surv(entry, time, status)"
OPTIONS = {"horizon": 1.5, "cause": 1, "n_repeats": 1, "n_jobs": 1, "rng": 0}


def rates(x, a):
    return 0.4 * np.exp(0.5 * x - 0.8 * (a > 0) * np.sign(x)), 0.3 * np.exp(0.5 * x)


def true_risk(x, a):
    own, other = rates(x, a)
    return own / (own + other) * (1 - np.exp(-1.5 * (own + other)))


def cohort(n, delayed, arms=2, seed=0, late=0):
    rng = np.random.default_rng(seed)
    x, a = rng.normal(size=n), rng.integers(arms, size=n)
    entry = delayed * rng.uniform(-0.6, 1.8, n).clip(0) * np.where(x > 0, 1, 1 - late)
    times = [entry + rng.exponential(4, n), *(rng.exponential(1 / r) for r in rates(x, a))]
    rows = pd.DataFrame({"x": x, "a": a, "entry": entry, "z": rng.normal(size=n)})
    rows = rows.assign(time=np.min(times, axis=0), status=np.argmin(times, axis=0))
    return rows.query("entry < time").reset_index(drop=True)


def true_arms():
    x = np.random.default_rng(1).normal(size=100_000)
    return np.array([true_risk(x, a).mean() for a in (0, 1)])


@pytest.fixture(scope="module", params=[PROMPT, DELAYED])
def study(request):
    return request.param, cohort(1000, request.param == DELAYED)


@pytest.fixture(scope="module")
def rule(study):
    return ssitr.fit(f"{study[0]} ~ a | x", study[1], n_resamples=5, **OPTIONS)


def test_the_risks_of_byar_are_plain_shares(shared):
    rows = pd.read_csv(shared / "data/byar.csv")
    rows["high"] = 1 * rows["rx"].str.match(r"1\.0|5\.0")
    prostate = rows["status"].str.contains("prostat")
    rows["end"] = np.select([rows["status"] == "alive", prostate], ["alive", "prostate"], "other")
    for cause, shares in {"prostate": [0.271, 0.171], "other": [0.378, 0.402]}.items():
        value = ssitr.evaluate("Surv(dtime, end) ~ high | 1", rows, 1, horizon=48, cause=cause)
        np.testing.assert_allclose(value["value"].iloc[2:], shares, atol=5e-4)


@pytest.mark.parametrize(("loss", "gain"), [("risk", "survival"), ("time_lost", "rmst")])
def test_with_one_cause_a_loss_is_what_survival_leaves(study, loss, gain):
    formula = study[0].replace("status", "status > 0") + " ~ a | x"
    lost, kept = (
        ssitr.evaluate(formula, study[1], 1, **OPTIONS | {"cause": None, "estimand": estimand})
        for estimand in (loss, gain)
    )
    np.testing.assert_allclose(lost["value"] + kept["value"], 1 if loss == "risk" else 1.5, 1e-4)
    np.testing.assert_allclose(lost["gain"], kept["gain"], atol=1e-4)


def test_the_rule_lowers_the_risk(study, rule):
    assert ((rule.predict(study[1]) == 1) == (study[1]["x"] > 0)).mean() > 0.8


def test_estimates_are_of_the_population_at_time_zero():
    rows, options = cohort(12_000, True, late=1), OPTIONS | {"cause": None, "estimand": "risk"}
    value = ssitr.evaluate("Surv(entry, time, status > 0) ~ a | x", rows, 1, **options).loc["all 0"]
    at_start, entered = (
        np.mean(1 - np.exp(-1.5 * sum(rates(x, 0))))
        for x in (np.random.default_rng(1).normal(size=100_000), rows["x"])
    )
    assert abs(value["value"] - at_start) < 2 * value["se"]
    assert at_start - entered > 4 * value["se"]


def test_the_summary_counts_competing_events_and_names_censoring(study, rule):
    early = study[1].query("time < 1.5")
    table = rule.summary().tables["Follow-up"]
    counts = table[["censored", "events", "competing events"]]
    np.testing.assert_array_equal(counts, pd.crosstab(early["a"], early["status"]))
    assert ("entered late" in table) == (study[0] == DELAYED)
    text = " ".join(rule.summary().as_text().split())
    assert "risk of cause 1 by 1.5" in text
    assert "A status of 0 counts as censoring" in text


def test_a_loaded_rule_plots_incidences_that_end_at_its_values(rule, tmp_path):
    rule.save(tmp_path / "rule.json")
    loaded = ssitr.load(tmp_path / "rule.json")
    assert loaded.summary().as_text() == rule.summary().as_text()
    pyplot.switch_backend("agg")
    ax = ssitr.plot.survival(loaded)
    pyplot.close("all")
    assert ax.get_ylabel() == "Cumulative incidence of cause 1"
    ends = [line.get_ydata()[-1] for line in ax.lines]
    np.testing.assert_allclose(ends, rule.value()["value"].drop("observed"), atol=0.03)


@pytest.mark.parametrize("pair", ["design", "unlabeled", "gaps", "surrogates"])
def test_options_leave_the_arms_risks_near_the_truth(study, pair):
    outcome, rows = study
    at = np.arange(len(rows))
    rows = rows.assign(site=at % 50, w=1 + at % 3, s=rows["x"] + np.sin(at))
    rows.loc[at % 4 == 0, "time"] = np.nan
    rows.loc[(at % 7 == 0) & (pair == "gaps"), ["x", "z"]] = np.nan
    options = (
        OPTIONS
        | {
            "design": {"cluster": "site", "weights": "w"},
            "unlabeled": {
                "unlabeled": cohort(300, outcome == DELAYED, seed=1)[["x"]],
                "adjust": "z",
            },
            "gaps": {"adjust": "z"},
            "surrogates": {"surrogates": "s"},
        }[pair]
    )
    if (outcome, pair) == (DELAYED, "surrogates"):
        with pytest.raises(SsitrError, match="`surrogates` cannot be combined with delayed entry"):
            ssitr.evaluate(f"{outcome} ~ a | x", rows, 1, **options)
        return
    arms = ssitr.evaluate(f"{outcome} ~ a | x", rows, 1, **options).iloc[2:]
    assert (abs(arms["value"] - true_arms()) < 3 * arms["se"]).all()


@pytest.mark.parametrize("outcome", [PROMPT, DELAYED])
def test_many_arms_are_fused_split_and_compared(outcome, tmp_path):
    rows, formula = cohort(1500, outcome == DELAYED, arms=3), f"{outcome} ~ a | x"
    fusion = ssitr.fuse(formula, rows, n_groups=2, horizon=1.5, cause=1, n_jobs=1)
    assert fusion.codes[1] == fusion.codes[2] != fusion.codes[0]
    tree = ssitr.fit_tree(formula, rows, depth=1, fuse=fusion, **OPTIONS)
    assert len(set(tree.predict(pd.DataFrame({"x": [-1.5, 1.5]})))) == 2
    assert tree.value().loc["observed", "gain"] > 0
    effects = ssitr.effects(formula, rows, **OPTIONS)
    average = effects.average()
    assert (abs(average["effect"] - np.diff(true_arms())) < 3 * average["se"]).all()
    for result in (fusion, tree, effects):
        result.save(tmp_path / "result.json")
        loaded = ssitr.load(tmp_path / "result.json")
        assert loaded.summary().as_text() == result.summary().as_text()


def censoring_of(outcome, rows, **options):
    return build_design(f"{outcome} ~ a | x", rows, horizon=1.5, **options).sample.censoring


@pytest.mark.parametrize(
    ("levels", "declared"),
    [(["well", "relapse", "death"], True), (["censored", "relapse", "death"], False)],
)
def test_a_status_may_be_a_category_or_text(levels, declared):
    rows = cohort(200, delayed=False)
    named = pd.Categorical.from_codes(rows["status"], levels)
    coded = rows.assign(status=named if declared else np.asarray(named))
    found = censoring_of(PROMPT, coded, cause="relapse")
    np.testing.assert_array_equal(found.event + 2 * found.competing, rows["status"])
    assert found.censored_codes == repr(levels[0])
    others = found.of_other_causes()
    np.testing.assert_array_equal(2 * others.event + others.competing, rows["status"])
    assert others.describe() == "risk of other causes by 1.5"


def test_the_codes_that_a_comparison_censors_are_named():
    assert censoring_of("Surv(time, status == 1)", cohort(200, False)).censored_codes == "0, 2"


def test_entry_at_zero_is_no_delay():
    assert censoring_of(DELAYED, cohort(200, False), cause=1).entry is None


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        (PROMPT, {}, "cause=1.*status > 0"),
        (PROMPT, {"cause": 3}, "cause 3.*from 1, 2"),
        (PROMPT, {"cause": 0}, "Censoring is 0"),
        (PROMPT, {"cause": [1, 2]}, "one code"),
        (PROMPT, {"cause": 1, "estimand": "rmst"}, "'rmst' cannot be combined with `cause`"),
        (PROMPT, {"cause": 1, "estimand": "survival"}, "'survival' cannot be combined"),
        ("Surv(status, time)", {"cause": 1}, "time comes first"),
        ("Surv(time, text)", {"cause": "b"}, "unclear which is censoring"),
        ("Surv(time, level)", {}, "cause='b'.*level != 'a'"),
        ("time", {"cause": 1}, "belong to a censored outcome"),
        ("Surv(time, entry, status)", {"cause": 1}, "not before the exit"),
        ("Surv(entry - 1, time, status)", {"cause": 1}, "entry .* is negative"),
        ("Surv(entry + 1, time + 1, status)", {"cause": 1}, "from 0 until an entry at 1.*landmark"),
        ("Surv(entry + gap, time + gap, status)", {"cause": 1}, "Nobody .* at risk from 0\\."),
        (DELAYED, {"cause": 1, "adjust": "entry"}, "'entry' is the time of entry"),
    ],
)
def test_bad_input_is_explained(outcome, options, message):
    rows = cohort(300, delayed=True)
    rows = rows.assign(text=rows["status"].map(dict(enumerate("abc"))), gap=rows["time"] > 0.5)
    rows["level"] = rows["text"].astype("category")
    with pytest.raises(SsitrError, match=message):
        censoring_of(outcome, rows, **options)
