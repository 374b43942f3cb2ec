"""The formula language, against numpy, formulaic and R."""

import io
import shutil
import subprocess

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssitr import SsitrError
from tests.design.building import build_design


def rule(terms, data, **options):
    design = build_design(f"y ~ a | {terms}", data, **options)
    return pd.DataFrame(design.sample.rule, columns=design.model_spec.columns)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(k^2)", lambda d: d.k**2),
        ("I(-k^2 + 1)", lambda d: 1 - d.k**2),
        ("{x ** 2 / 3}", lambda d: d.x**2 / 3),
        ("log(cd4.base)", lambda d: np.log(d.x)),
        ("log(x, base = 10)", lambda d: np.log10(d.x)),
        ("np.log(x)", lambda d: np.log(d.x)),
        ("np.sinh(z)", lambda d: np.sinh(d.z)),
        ("sqrt(`CD4 (count)`)", lambda d: np.sqrt(d.x)),
        ("log(class)", lambda d: np.log(d.x)),
        ("log(年龄)", lambda d: np.log(d.x)),
        ("scale(log(x))", lambda d: (np.log(d.x) - np.log(d.x).mean()) / np.log(d.x).std()),
        ("scale(x, scale = F)", lambda d: d.x - d.x.mean()),
        ("center(x)", lambda d: d.x - d.x.mean()),
        ("I(x > median(x))", lambda d: d.x > d.x.median()),
        ("I(x > 3 & z < 0 | !(k != 2L))", lambda d: (d.x > 3) & (d.z < 0) | (d.k == 2)),
        ("I(2 < x <= 5)", lambda d: d.x.between(2, 5)),
        ('I(g == "lo")', lambda d: d.g == "lo"),
        ('I(g %in% c("lo", "hi"))', lambda d: d.g != "mid"),
        ("I(k %% 2)", lambda d: d.k % 2),
        ("ifelse(z > 0, log(z), 0)", lambda d: np.log(d.z.where(d.z > 0, 1))),
        ("pmax(z, -0.5)", lambda d: d.z.clip(-0.5)),
        ("round(x, 1)", lambda d: d.x.round(1)),
    ],
)
def test_a_term_has_its_value_and_its_written_name(data, term, expected):
    data = data.assign(**dict.fromkeys(["cd4.base", "CD4 (count)", "class", "年龄"], data.x))
    np.testing.assert_allclose(rule(term, data)[term], expected(data).astype(float), atol=1e-12)


@pytest.mark.parametrize(
    "terms",
    ["g + x", "g - 1", "0 + x + g + h", "g * x", "g:x", "g * h", "g:h", "g / x", "(x + z + h)^2"],
)
def test_coding_agrees_with_formulaic(data, terms):
    ours, theirs = rule(terms, data), pd.DataFrame(formulaic.model_matrix(terms, data))
    pd.testing.assert_frame_equal(ours, theirs.astype(float), check_like=True)


def test_columns_and_predictions_agree_with_r(data, tmp_path):
    if shutil.which("Rscript") is None:
        pytest.skip("Rscript is not on the path")
    formulas = [
        "poly(x, 3) + poly(z, 2, raw = TRUE)",
        "bs(x, df = 6) + bs(z, knots = c(-1, 0), degree = 2)",
        "ns(x, df = 4) + ns(z, 1)",
        "factor(k) * scale(x) + I(z^2)",
        'relevel(factor(g), ref = "mid") + cut(x, c(-Inf, 3, 6, Inf), right = FALSE)',
    ]
    new = data.assign(x=data.x * 1.3 - 1, z=data.z * 1.2)
    data.to_csv(tmp_path / "data.csv"), new.to_csv(tmp_path / "new.csv")
    script = 'library(splines); d <- read.csv("data.csv"); new <- read.csv("new.csv")\n' + "".join(
        f"write.csv(model.matrix(terms(lm(y ~ {terms}, d)), new), row.names = FALSE); cat('@')\n"
        for terms in formulas
    )
    (tmp_path / "peer.R").write_text(script)
    run = subprocess.run(["Rscript", "peer.R"], cwd=tmp_path, capture_output=True, check=True)
    for terms, text in zip(formulas, run.stdout.decode().split("@")[:-1], strict=True):
        ours = build_design(f"y ~ a | {terms}", data).spec.matrix(new)[0]
        np.testing.assert_allclose(ours, pd.read_csv(io.StringIO(text)), atol=1e-9, err_msg=terms)


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("1", []),
        ("factor(k)", ["factor(k)[T.2]", "factor(k)[T.3]", "factor(k)[T.4]"]),
        ('C(h, Treatment("m"))', ['C(h, Treatment("m"))[T.f]']),
        ("poly(x, 2)", ["poly(x, 2)[1]", "poly(x, 2)[2]"]),
        ("`x` + x + Q('z')", ["x", "z"]),
        (". - g - h", ["x", "z", "k"]),
    ],
)
def test_names(data, terms, columns):
    assert list(rule(terms, data)) == ["Intercept", *columns]


def test_the_dot_leaves_out_every_other_role(data):
    data = data.assign(p=0.5, w=2.0)
    options = {"propensity": "p", "weights": "w", "cluster": "k"}
    assert list(rule(".", data, adjust="g + h", **options)) == ["Intercept", "x", "z"]
    design = build_design("y ~ a | x + g", data, adjust=".", **options)
    assert design.adjust_columns == ("z", "h[T.m]")


def test_the_dot_refuses_a_saved_index(data):
    saved = pd.read_csv(io.StringIO(data[["y", "a", "x"]].to_csv()))
    with pytest.raises(SsitrError, match=r"'Unnamed: 0'.*ID"):
        rule(".", saved)
    assert list(rule(". - `Unnamed: 0`", saved)) == ["Intercept", "x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + x", r"one ~ and then one \|"),
        ("y ~ a + h | x", "one treatment"),
        ("y ~ a |", "covariates or 1"),
        (None, "must be text"),
        ("y ~ y | x", "both the outcome and the treatment"),
        ("y ~ a | x + a:z", "'a' is the treatment"),
        ("log(x) ~ a | x", "'x' is the outcome"),
        ("y ~ a | x +", "Cannot read"),
        ("y ~ a | x z", "backticks"),
        ("y ~ a | x / 10", r"I\(\)"),
        ("y ~ a | x + x^2", r"I\(x\^2\)"),
        ("y ~ a | log(x", "closing bracket"),
        ("y ~ a | X", "Did you mean 'x'"),
        ("y ~ a | . - zz", "no column 'zz'"),
        ("y ~ a | I(x * formula)", "no column 'formula'.*Python variables"),
        ("y ~ a | 0", "no columns"),
        ("y ~ a | log(k - 1)", r"'log\(k - 1\)' is huge, infinite or undefined in \d+ rows"),
        ("y ~ a | I(log(z) > 0)", "undefined"),
        ("y ~ a | scale(log(z))", r"scale\(log\(z\)\).*undefined"),
        ("y ~ a | cut(x, c(2, 4, 6))", "undefined"),
        ("y ~ a | log(g)", "'g' must be numbers"),
        ('y ~ a | I(g == "Lo")', "no level 'Lo'"),
        ('y ~ a | I(k == "2")', "quotes"),
        ('y ~ a | C(g, ref = "top")', "'top'"),
        ("y ~ a | poly(k, 4)", "distinct values"),
        ("y ~ a | poly(x, 2.5)", "whole number"),
        ("y ~ a | exp(x, z)", "Cannot compute"),
        ("y ~ a | cumsum(x)", "not a function"),
        ("y ~ a | open(x)", "not a function"),
        ("y ~ a | (x + z + k)^40", "expand"),
        ("y ~ a | C(x):C(z)", "limit is 1,000"),
        ("g ~ a | x", "'g' must be numbers"),
        ("log(z) ~ a | x", r"'log\(z\)' is huge, infinite or undefined"),
    ],
)
def test_a_bad_formula_is_explained(data, formula, message):
    with pytest.raises(SsitrError, match=message):
        build_design(formula, data)


PIECES = "x z k g h . 1 0 2 + - * : / ^ ( ) ( ) , I( C( log( poly( cut( bs( c( > == & 'lo' ` {"


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=7))
def test_any_typing_gives_a_design_or_our_error(pieces):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.uniform(1, 2, (24, 4)), columns=[*"yxzk"])
    data = data.assign(a=[0, 1] * 12, g=["lo", "mid", "hi"] * 8, h=["f"] * 12 + ["m"] * 12)
    try:
        design = build_design("y ~ a | " + " ".join(pieces), data, kind="tree")
    except SsitrError:
        return
    np.testing.assert_array_equal(design.spec.matrix(data)[0], design.splits)
