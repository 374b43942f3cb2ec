"""The scale of a rule's coefficients, and the effect's projection beside them."""

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr.results.storage import dumps, loads
from ssitr.rules.linear.learn import METHODS

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal([60, 130], [10, 15], (600, 2)), columns=["age", "pressure"])
DATA["a"] = RNG.integers(2, size=600)
DATA["y"] = RNG.normal(DATA.eval("a * (0.04 * (age - 60) + 0.025 * (pressure - 130))"))


def fit(data=DATA, formula="y ~ a | age + pressure", **options):
    options = {"propensity": 0.5, "n_resamples": 50, "n_repeats": 1} | options
    return ssitr.fit(formula, data, rng=0, n_jobs=1, **options)


def test_the_default_norm_is_that_of_centred_and_scaled_columns():
    res, x = fit(), DATA[["age", "pressure"]]
    standard = [res.decision_function(DATA).mean(), *(res.params[1:] * x.std(ddof=0))]
    assert (res.norm, np.linalg.norm(standard)) == ("standardised", pytest.approx(1))


def test_a_rule_with_no_intercept_is_scaled_and_not_centred():
    params = fit(formula="y ~ a | 0 + age + pressure").params
    assert np.linalg.norm(params * DATA[params.index].std(ddof=0)) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
def test_the_raw_norm_is_the_same_rule_at_unit_length(method):
    res, raw = fit(method=method), fit(method=method, norm="raw")
    assert raw.params.values == pytest.approx(res.params / np.linalg.norm(res.params))
    assert res.rescale(raw.params).values == pytest.approx(res.params)
    assert np.linalg.norm(raw.resamples, axis=1) == pytest.approx(1)
    assert "different norms" in str(ssitr.compare(res=res, raw=raw))


@pytest.mark.parametrize(
    "options", [*({"method": name} for name in METHODS), {"budget": 0.2}, {"max_terms": 1}]
)
def test_no_inference_depends_on_units_or_origins(options):
    moved = DATA.assign(age=365 * DATA["age"] + 1e5, pressure=DATA["pressure"] / 1e6 - 1e-3)
    res, other, factors = fit(**options), fit(moved, **options), np.array([[365], [1e-6]])

    def slopes(rule):
        return rule.conf_int().assign(estimate=rule.params, se=rule.bse).values[1:]

    np.testing.assert_allclose(slopes(other) * factors, slopes(res), rtol=1e-4)
    np.testing.assert_allclose(other.pvalues[1:], res.pvalues[1:], rtol=1e-3)
    pd.testing.assert_frame_equal(other.recommend(moved), res.recommend(DATA), atol=1e-4)


@pytest.mark.parametrize("unit", [1, 0.37, -250])
def test_a_rare_count_with_gaps_keeps_its_scale(unit):
    rng = np.random.default_rng(0)
    x, a, count = rng.normal(size=1000), rng.integers(2, size=1000), np.r_[[1, 2] * 4, [0] * 992]
    y = a * (x + count / 4) + rng.normal(size=1000) / 50
    data = pd.DataFrame({"y": y, "a": a, "x": x, "count": unit * count + 3.0})
    data.loc[900:, "count"] = np.nan
    params = fit(data, "y ~ a | x + count").params
    assert unit * params["count"] / params["x"] == pytest.approx(0.25, abs=0.08)


def test_a_gross_error_is_held_in_any_units():
    wild = DATA.assign(age=DATA["age"].mask(DATA.index == 0, 9999))
    squeezed = wild.assign(age=(wild["age"] - wild["age"].min()) / np.ptp(wild["age"]))
    assert fit(squeezed).predict(squeezed).equals(fit(wild).predict(wild))
    assert (fit(wild).predict(DATA) == fit().predict(DATA)).mean() > 0.9


def test_the_projection_is_in_the_outcomes_units_and_direction():
    res = fit(DATA.assign(y=-10 * DATA["y"]), maximize=False)
    table = res.projection()
    assert pd.Series([-0.4, -0.25], table.index[1:]).between(*table.values[1:, 2:4].T).all()
    assert table.values == pytest.approx(res.effects().projection().values)


def test_the_projection_is_shown_where_no_rule_is_identified_and_after_saving():
    res = fit(DATA.eval("y = y + 3 * a"), n_resamples=0)
    shown = loads(dumps(res)).summary().tables["How the effect varies"]
    assert not res.identified
    assert shown["coef"].equals(res.projection()["coef"])
    assert (shown["[0.025"][1:] > 0).all()
