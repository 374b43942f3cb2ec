"""One verdict and one test of heterogeneity, wherever a rule is shown."""

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr.results.render.cells import format_p_value
from ssitr.results.verdict import Verdict

FORMULA, QUICK = "y ~ a | x + z", {"rng": 0, "n_repeats": 1}
CALLS = [ssitr.fit, ssitr.fit_tree]


def trial(effect, n=800, noise=lambda x: 1, seed=0):
    rng = np.random.default_rng(seed)
    (x, z, errors), a = rng.normal(size=(3, n)), rng.integers(2, size=n)
    return pd.DataFrame({"y": z + a * effect(x) + noise(x) * errors, "a": a, "x": x, "z": z})


def prose(result):
    return " ".join(str(result.summary()).split())


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("effect", "kind"),
    [(lambda x: x, "better"), (lambda x: 0.5 + 0.4 * x, "unproven"), (lambda x: 2, "treat all")],
)
def test_every_table_and_figure_carries_the_verdict(call, effect, kind):
    rule = call(FORMULA, trial(effect), **QUICK)
    assert (rule.verdict.kind, rule.identified) == (kind, kind == "better")
    headline, is_linear = rule.verdict.headline, call is ssitr.fit
    assert rule.value().attrs["verdict"] == headline
    assert headline in prose(rule)
    assert headline in prose(ssitr.compare(rule, rule))
    plots = [ssitr.plot.coefficients, ssitr.plot.effect] if is_linear else [ssitr.plot.tree]
    for plot in [*plots, ssitr.plot.value]:
        assert headline in " ".join(plot(rule).get_title("left").split())
    if is_linear:
        assert rule.points().verdict.kind == kind
        assert headline in prose(rule.points())


@pytest.mark.parametrize("call", CALLS)
def test_the_summary_has_the_test_of_the_effects(call):
    rule = call(FORMULA, trial(lambda x: 1.2 * np.cos(2 * x)), **QUICK)
    p_value = rule.effects().heterogeneity().pvalue
    assert p_value < 1e-4
    assert f"the same for all: {format_p_value(p_value)}" in prose(rule)


@pytest.mark.parametrize("call", CALLS)
def test_the_arms_own_contrast_says_which_the_data_favour(call):
    for seed in range(6):
        data = trial(lambda x: 0.35 * x, 500, lambda x: np.where(x > 0, 2.5, 0.5), seed)
        rule = call(FORMULA, data, **QUICK)
        row = rule.effects().average().iloc[0]
        favoured = f"the data favour a = {int(row['effect'] > 0)} over"
        assert (favoured if row["pvalue"] < 0.05 else "either arm is better") in prose(rule)
    assert "favour a = 0 over a = 1" in prose(call(FORMULA, trial(lambda x: -1), **QUICK))


def test_the_verdict_says_when_a_rule_does_worse():
    columns = {"value": 1, "se": 1, "gain_lower": [0, -1, 1, -2], "gain_upper": [0, 1, 2, -1]}
    frame = pd.DataFrame(columns, ["rule", "observed", "all a", "all b"])
    assert 'does worse than "all b"' in Verdict.of(frame, None).section(frame, "leaves").text
