"""Censored outcomes and surrogates."""

import numpy as np
import pandas as pd
import pytest

from ssitr import SsitrError
from tests.design.building import build_design

ROWS = np.arange(120)


@pytest.fixture
def followed(data):
    return data[["a", "z"]].assign(days=data.x, died=(data.k > 2).astype(int))


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        ("Surv(days, died)", lambda died: died),
        ("Surv(days, died)", lambda died: died + 1),
        ("survival::Surv(days, died)", lambda died: died == 1),
        ("Surv(days, died == 2)", lambda died: np.where(died, 2, ROWS % 2)),
        ("Surv(event = died == 'yes', time = days)", lambda died: np.where(died, "yes", "no")),
        ("Surv(days, event = died, type = 'right')", lambda died: died),
    ],
)
def test_any_coding_of_events(followed, outcome, status):
    coded = followed.assign(died=status(followed.died))
    design = build_design(f"{outcome} ~ a | .", coded, horizon=5, estimand="survival")
    sample = design.sample
    np.testing.assert_array_equal(sample.outcome, followed.days)
    np.testing.assert_array_equal(sample.censoring.event, followed.died == 1)
    assert (sample.censoring.horizon, sample.censoring.estimand) == (5, "survival")
    assert design.spec.variables == ("z",)


def test_events_stay_with_their_rows(followed):
    followed.loc[0, "days"] = followed.loc[1, "died"] = np.nan
    sample = build_design("Surv(days, died) ~ a | z", followed, horizon=5).sample
    assert (sample.n_labeled, sample.n_rows) == (118, 120)
    taken = sample.grouped(np.array([0, 0])).take(np.array([0, 4, 4, 7, 119]))
    np.testing.assert_array_equal(taken.censoring.event, followed.died[[2, 6, 6, 9]])
    np.testing.assert_array_equal(taken.outcome, followed.days[[2, 6, 6, 9]])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(days, died) ~ a | z", {}, "needs `horizon`.*longest 8.9"),
        ("Surv(days, died) ~ a | z", {"horizon": -1}, "needs `horizon`"),
        ("Surv(days, died) ~ a | z", {"horizon": 1826}, "at most 8.8555"),
        ("Surv(days, died) ~ a | z", {"horizon": 5, "estimand": "hr"}, "'rmst', 'survival'"),
        ("Surv(days - 2, died) ~ a | z", {"horizon": 5}, "negative in 1. rows"),
        ("Surv(z, z, days, died) ~ a | 1", {"horizon": 5}, "Only right censoring"),
        ("Surv(days) ~ a | z", {"horizon": 5}, r"Surv\(time, event\)"),
        ("Surv(days, died, type = 'left') ~ a | z", {"horizon": 5}, "Only right censoring"),
        ("Surv(died, days) ~ a | z", {"horizon": 5}, "time comes first"),
        ("Surv(days, died + (z > 0)) ~ a | 1", {"horizon": 5}, "0, 1, 2.*cause=1.*died > 0"),
        ("Surv(days, died == 2) ~ a | z", {"horizon": 5}, "No row .* has the event"),
        ("Surv(days, died) ~ a | days", {"horizon": 5}, "'days' is the outcome"),
        ("Surv(days, died) ~ a | z", {"horizon": 5, "adjust": "died"}, "'died' is the event"),
        ("days ~ a | z", {"horizon": 5}, "belong to a censored outcome"),
        ("days ~ a | z", {"estimand": "survival"}, "belong to a censored outcome"),
        ("days ~ a | z", {"surrogates": "z"}, "'z' is a surrogate"),
        ("days ~ a | z", {"surrogates": "died", "adjust": "C(died)"}, "'died' is a surrogate"),
        ("days ~ a | z", {"surrogates": "days"}, "'days' is the outcome"),
        ("days ~ a | z", {"surrogates": "."}, "cannot hold a dot"),
        ("days ~ a | z", {"surrogates": "dead"}, "no column 'dead'"),
    ],
)
def test_bad_input_is_explained(followed, formula, options, message):
    with pytest.raises(SsitrError, match=message):
        build_design(formula, followed, **options)


def test_the_horizon_must_lie_within_the_follow_up_of_every_arm(shared):
    colon = pd.read_csv(shared / "data/colon.csv")
    ends = colon.groupby("arm").days.max()
    formula = "Surv(days, died) ~ arm | age"
    assert build_design(formula, colon, horizon=ends.min(), kind="tree").account.labeled == 929
    with pytest.raises(SsitrError, match=f"arm '{ends.idxmin()}' ends at {ends.min()}"):
        build_design(formula, colon, horizon=ends.min() + 1, kind="tree")
    uncensored = build_design(formula, colon.assign(died=1), horizon=1e4, kind="tree")
    assert uncensored.sample.censoring.event.all()


@pytest.mark.parametrize(("missing", "n_labeled", "width"), [("keep", 40, 2), ("drop", 39, 1)])
def test_rows_with_surrogates_come_after_the_labeled_ones(data, missing, n_labeled, width):
    data = data[["y", "a", "x", "z"]].assign(s=np.sin(ROWS), p=0.4 + ROWS / 600, w=1 + ROWS % 3)
    data.loc[40:, "y"] = data.loc[[0, 41, 90], "s"] = np.nan
    data.loc[42, "a"] = data.loc[91, "z"] = data.loc[42, "p"] = np.nan
    design = build_design(
        "y ~ a | .",
        data[:80],
        unlabeled=data[80:].drop(columns="w"),
        adjust="z",
        surrogates="s",
        propensity="p",
        weights="w",
        missing=missing,
    )
    last, sample = [42, 91] if missing == "keep" else [41, 42, 90, 91], design.sample
    leading = np.setdiff1d(ROWS[40 - n_labeled :], last)
    assert design.spec.variables == ("x",)
    assert (sample.n_labeled, sample.surrogates.shape) == (n_labeled, (len(leading), width))
    np.testing.assert_array_equal(sample.rule[:, 1], data.x[[*leading, *last]])
    np.testing.assert_allclose(
        sample.surrogates[:, 0], data.s[leading].fillna(data.s[leading].mean())
    )
    np.testing.assert_allclose(sample.propensity[:, 1], data.p[leading])
    np.testing.assert_allclose(
        sample.weights[-len(last) :] / sample.weights[-1],
        [data.w[row] / data.w[40 - n_labeled : 80].mean() if row < 80 else 1 for row in last],
    )
    taken = sample.take(np.array([5, 60, sample.n_rows - 1]))
    np.testing.assert_array_equal(taken.surrogates, sample.surrogates[[5, 60]])
    np.testing.assert_array_equal(taken.propensity, sample.propensity[[5, 60]])
    assert len(sample.grouped(np.array([0, 0])).propensity) == len(leading)
