"""Rows that lack a covariate."""

import json

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr import SsitrError
from ssitr.design.matrix.spec import RuleSpec
from ssitr.results.policy_tree import PolicyTree
from tests.design.building import build_design

ROWS = np.arange(120)


@pytest.fixture
def gappy(data):
    return data.assign(x=data.x.mask(ROWS % 5 == 0), g=data.g.mask(ROWS % 8 == 1))


@pytest.mark.parametrize("code", [0, 1])
def test_a_rare_flag_with_gaps_keeps_its_scale(code):
    rng = np.random.default_rng(0)
    x, a, flag = rng.normal(size=600), rng.integers(2, size=600), np.arange(600) < 6
    y = a * (x + flag) + rng.normal(size=600) / 50
    data = pd.DataFrame({"y": y, "a": a, "x": x, "flag": code + flag})
    data.loc[500:, "flag"] = np.nan
    params = ssitr.fit("y ~ a | x + flag", data, propensity=0.5, n_resamples=0).params
    assert params["flag"] / params["x"] == pytest.approx(1, abs=0.3)


def test_numbers_get_their_mean_and_an_indicator_and_a_category_a_level(gappy):
    design = build_design("y ~ a | log(x) + g + z", gappy)
    log = np.log(gappy.x)
    expected = {
        "Intercept": 1,
        "log(x)": log.fillna(log.mean()),
        "is.na(x)": gappy.x.isna(),
        "g[T.lo]": gappy.g == "lo",
        "g[T.mid]": gappy.g == "mid",
        "g[T.(missing)]": gappy.g.isna(),
        "z": gappy.z,
    }
    assert design.spec.columns == tuple(expected)
    np.testing.assert_allclose(design.sample.rule, pd.DataFrame(expected).astype(float))
    account = design.account
    assert (account.dropped, account.incomplete, account.gaps) == (0, 36, {"x": 24, "g": 15})
    assert "kept with gaps: 36 (24 missing x, 15 missing g)" in account.describe()
    assert f"log(x) = {log.mean():.6g}" in account.describe()
    complete = build_design("y ~ a | log(x) + g + z", gappy, missing="drop").account
    assert (complete.dropped, complete.incomplete, complete.missing) == (36, 0, account.gaps)


@pytest.mark.parametrize("kind", ["linear", "tree"])
@pytest.mark.parametrize(
    "terms",
    [
        "x * g",
        "scale(x) + ns(x, 3) + I(x * z)",
        "cut(x, 3) + C(g, ref='mid')",
        "I(g == 'lo') + I(g %in% c('lo', 'hi')) + I(g == h) + I(x > median(x))",
        "is.na(x) + x + ifelse(z > 0, x, 0)",
    ],
)
def test_the_stored_spec_gives_any_one_row_its_fitted_columns(gappy, terms, kind):
    design = build_design(f"y ~ a | {terms}", gappy, kind=kind)
    spec = RuleSpec.from_dict(json.loads(json.dumps(design.spec.to_dict(), allow_nan=False)))
    fitted = design.sample.rule if kind == "linear" else design.splits
    assert np.isfinite(fitted).all()
    assert np.abs(design.sample.rule).max() < 100
    for row in (0, 1, 2, 25):
        alone = pd.DataFrame([gappy.iloc[row].to_dict()])
        np.testing.assert_allclose(spec.matrix(alone)[0][0], fitted[row])


def test_the_origin_of_a_filled_covariate_does_not_change_the_span(gappy):
    one, two = (
        build_design("y ~ a | x * z", gappy.assign(x=gappy.x + origin)).sample.rule
        for origin in (0, 50)
    )
    assert np.linalg.matrix_rank(np.c_[one, two]) == one.shape[1]


def test_a_term_that_has_a_value_is_not_missing_as_in_r(gappy):
    formula = "y ~ a | is.na(x) + ifelse(is.na(x), 0, x) + I(is.na(x) | x > 5) + is.na(g)"
    design = build_design(formula, gappy, missing="drop")
    lacks = gappy.x.isna()
    expected = np.c_[lacks, gappy.x.fillna(0), lacks | (gappy.x > 5), gappy.g.isna()]
    np.testing.assert_array_equal(design.sample.rule[:, 1:], expected)
    account = build_design("y ~ a | ifelse(z > 0, x, 0)", gappy, missing="drop").account
    assert account.missing == {"x": (lacks & (gappy.z > 0)).sum()}


@pytest.mark.parametrize("term", ["log(x - 2)", "cut(x, c(2, 5, 9))", "scale(sqrt(x - 2))"])
def test_an_undefined_value_is_never_taken_for_a_gap(gappy, term):
    with pytest.raises(SsitrError, match="undefined"):
        build_design(f"y ~ a | {term}", gappy)
    spec = build_design(f"y ~ a | {term}", gappy[~(gappy.x <= 2)]).spec
    with pytest.raises(SsitrError, match="undefined"):
        spec.matrix(gappy)


def test_the_empty_rows_of_a_spreadsheet_are_no_patients(gappy):
    spaced = gappy.reindex(range(-3, 120))
    design = build_design("y ~ a | x + z", spaced)
    assert (design.account.unlabeled, design.account.missing) == (0, {"every column": 3})
    assert "is.na(z)" not in design.spec.columns
    assert build_design("y ~ a | x", spaced).account.unlabeled == 3


def test_confounders_are_filled_only_where_they_were_recorded(gappy):
    labeled, pool = gappy[:80], gappy[80:].assign(y=np.nan)
    sample = build_design("y ~ a | z", labeled, unlabeled=pool, adjust="x").sample
    np.testing.assert_allclose(sample.adjust, np.c_[gappy.x.fillna(gappy.x.mean()), gappy.x.isna()])
    for data, unlabeled in [
        (labeled, pool[["z"]]),
        (labeled, pool.assign(x=np.nan)),
        (pd.concat([labeled, pool[["z"]]]), None),
    ]:
        sample = build_design("y ~ a | z", data, unlabeled=unlabeled, adjust="x").sample
        assert np.isfinite(sample.adjust[:80]).all()
        assert np.isnan(sample.adjust[80:]).all()


@pytest.mark.parametrize(
    ("treat", "words"),
    [
        (lambda x: ~(x > 5), "(or missing) -> 1"),
        (lambda x: ~(x <= 5), "(or missing) -> 1"),
        (lambda x: x > 5, "(or missing) -> 0"),
        (lambda x: x.isna(), "x is missing -> 1"),
    ],
)
def test_one_split_sends_gaps_either_way_and_says_so(gappy, treat, words):
    design, best = build_design("y ~ a | z + x", gappy, kind="tree"), treat(gappy.x)
    found = ssitr.policy_tree(design.splits, np.c_[~best, best], depth=1, n_jobs=1)
    tree = PolicyTree(found.tree, design.spec.columns, None)
    assert words in repr(tree)
    assert "low" not in repr(tree)
    assert "e+" not in repr(tree)
    np.testing.assert_array_equal(tree.tree.predict_with_gaps(design.spec.matrix(gappy)[0]), best)


def test_a_tree_needs_only_the_values_that_decide(data):
    spec, best = (
        build_design("y ~ a | x + z + k", data, kind="tree").spec,
        (data.x > 5) & (data.z > 0),
    )
    found = ssitr.policy_tree(spec.matrix(data)[0], np.c_[~best, best], n_jobs=1)
    new = pd.DataFrame({"x": [1, None, 8, 8], "z": [None, -2, None, 2], "k": None})
    assert found.tree.predict_with_gaps(spec.matrix(new)[0]).tolist() == [0, 0, -1, 1]
