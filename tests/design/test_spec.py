"""Design columns for new rows, and their stored form."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ssitr import SsitrError
from ssitr.design.matrix.spec import RuleSpec
from tests.design.building import build_design

FORMULA = (
    "y ~ a | scale(x) * g + C(k, ref=3) + poly(z, 2) + bs(log(x), 4) + ns(exp(z), 2)"
    " + cut(z, c(-Inf, 0, Inf)) + I(h == 'm' & x > mean(x))"
)
STORED = {
    "factors": [
        {
            "name": "scale(age)",
            "expression": {
                "function": "scale",
                "arguments": [{"column": "age"}],
                "options": {"center": 50.0, "scale": 10.0},
            },
            "width": 1,
        },
        {"name": "sex", "expression": {"column": "sex"}, "levels": ["f", "m"]},
    ],
    "columns": [
        {"name": "Intercept", "parts": []},
        {"name": "scale(age):sex[T.m]", "parts": [[0, 0], [1, 1]]},
    ],
}


def test_each_row_stands_alone_and_missing_stays_missing(data):
    design = build_design(FORMULA, data)
    np.testing.assert_allclose(design.spec.matrix(data[7:8])[0], design.sample.rule[7:8])
    new = data.assign(g=data.g.mask(data.k == 1)).set_axis([3] * 120)
    matrix, index = design.spec.matrix(new)
    assert index.equals(new.index)
    of_g = np.array(["g[" in name for name in design.spec.columns])
    expected = np.where((data[["k"]] == 1).to_numpy() & of_g, np.nan, design.sample.rule)
    np.testing.assert_allclose(matrix, expected)
    assert (np.isnan(design.spec.matrix(data.assign(g=None))[0]) == of_g).all()
    assert np.isnan(design.spec.matrix(data.assign(x=None, z=None, h=None))[0][:, -1]).all()
    assert design.spec.matrix(data[:0])[0].shape == (0, len(design.spec.columns))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": "top"}, "'g' has the level 'top'"),
        ({"k": 7}, r"'C\(k\)' has the level 7"),
        ({"x": "1,5"}, "'x' must be numbers.*'1,5'"),
        ({"x": 0}, r"'log\(x\)' is huge, infinite or undefined in 120 rows"),
    ],
)
def test_bad_new_rows(data, change, message):
    with pytest.raises(SsitrError, match=message):
        build_design("y ~ a | log(x) + g + C(k)", data).spec.matrix(data.assign(**change))


def test_json_and_pickle_predict_alike_in_a_new_process(data):
    design = build_design(FORMULA, data)
    text = json.dumps(design.spec.to_dict(), allow_nan=False)
    assert RuleSpec.from_dict(json.loads(text)) == design.spec
    script = (
        "import pickle, sys; spec, new = pickle.load(sys.stdin.buffer);"
        "pickle.dump(spec.matrix(new)[0], sys.stdout.buffer)"
    )
    sent = pickle.dumps((design.spec, data))
    run = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    np.testing.assert_array_equal(pickle.loads(run.stdout), design.sample.rule)


def test_the_stored_form_is_permanent():
    spec = RuleSpec.from_dict(STORED)
    assert spec.to_dict() == STORED
    new = pd.DataFrame({"age": [70, 30], "sex": ["m", "f"]})
    assert spec.matrix(new)[0].tolist() == [[1, 2], [1, 0]]


def test_only_documented_transforms_are_saved_or_loaded(data):
    with pytest.raises(SsitrError, match=r"np\.sinh\(z\).*as a column"):
        build_design("y ~ a | np.sinh(z)", data).spec.to_dict()
    for function in ("eval", "np.load", "np.sinh"):
        stored = copy.deepcopy(STORED)
        stored["factors"][0]["expression"]["function"] = function
        with pytest.raises(SsitrError, match="not a documented transform"):
            RuleSpec.from_dict(stored)


def damaged(stored):
    yield from (None, "text", -7, [], {}, [[9, 9]])
    if isinstance(stored, dict):
        for key, value in stored.items():
            yield {other: kept for other, kept in stored.items() if other != key}
            yield from (stored | {key: change} for change in damaged(value))
    elif isinstance(stored, list):
        for at, value in enumerate(stored):
            yield from ([*stored[:at], change, *stored[at + 1 :]] for change in damaged(value))


def test_damage_anywhere_gives_our_error_or_finite_columns():
    new, refused = pd.DataFrame({"age": [70, 30], "sex": ["m", "f"]}), 0
    for stored in damaged(STORED):
        try:
            assert np.isfinite(RuleSpec.from_dict(stored).matrix(new)[0]).all()
        except SsitrError:
            refused += 1
    assert refused > 150
