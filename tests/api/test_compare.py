import numpy as np
import pytest

import ssitr
from ssitr import SsitrError
from ssitr.api.compare import compare
from ssitr.api.fit_tree import fit_tree
from ssitr.results.storage import dumps, loads

TRIAL = ssitr.datasets.two_arm("K").sample(400, 300, rng=0).assign(site=np.arange(700) % 50)


def fit(formula="y ~ a | x1 + x2", data=TRIAL, **options):
    return ssitr.fit(formula, data, **{"n_resamples": 0, "rng": 0, "n_jobs": 1} | options)


@pytest.fixture(scope="module")
def rule():
    return fit(n_resamples=30)


def test_the_tables_hold_each_fits_own_numbers(rule):
    small, tree = fit("y ~ a | x1"), fit_tree("y ~ a | x1 + x2", TRIAL, rng=0, n_jobs=1)
    both = compare(rule, tree, small=small, alpha=0.1)
    assert list(both.fits) == ["corrected", "tree", "small"]
    assert both.coefficients["corrected", "se"].tolist() == rule.bse.tolist()
    assert np.isnan(both.coefficients.loc["x2", ("small", "coef")])
    assert both.recommendations.loc["a = 1", "small"] == small.predict(TRIAL).sum()
    assert both.recommendations.loc["a = 1", "tree"] == tree.predict(TRIAL[:400]).sum()
    assert both.values.loc["tree", "lower"] == tree.value(0.1).loc["rule", "lower"]
    assert len(both.differences) == 3
    assert not both.unpaired


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_pairing_with_a_rule_that_treats_all_gives_the_gain_over_that_arm(options):
    data = TRIAL.assign(y=TRIAL["y"] + 0.4 * TRIAL["a"])
    options = options | {"fuse": False, "rng": 0, "n_jobs": 1}
    tree = fit_tree("y ~ a | x1 + x2", data, **options)
    stump = fit_tree("y ~ a | x1 + x2", data, depth=0, **options)
    paired = compare(stump=stump, tree=tree).differences.loc["tree", "stump"]
    own = tree.value().loc["all 1", ["gain", "gain_se"]]
    assert paired["gain"] == pytest.approx(own["gain"])
    assert paired["se"] == pytest.approx(own["gain_se"], rel=0.01)


def test_a_gain_is_positive_where_the_fit_is_better_in_either_direction():
    gains = []
    for data, maximize in [(TRIAL, True), (TRIAL.assign(y=-TRIAL["y"]), False)]:
        poor, good = fit("y ~ a | x3", data, maximize=maximize), fit(data=data, maximize=maximize)
        gains.append(compare(poor, good).differences.iloc[0])
    assert gains[0]["lower"] > 0
    np.testing.assert_allclose(*gains, rtol=1e-6)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda: fit(data=TRIAL[1:]), "different rows"),
        (lambda: fit(data=TRIAL.dropna()), "different rows"),
        (lambda: fit(data=TRIAL[::-1]), "orders of rows differ"),
        (lambda: fit(maximize=False), "directions"),
        (lambda: fit(cost=0.3), "costs"),
        (lambda: fit(cluster="site"), "clusters differ"),
        (lambda: fit(weights="x6"), "weights"),
        (lambda: loads(dumps(fit())), "loaded fit"),
    ],
)
def test_fits_that_cannot_be_paired_say_why(rule, other, reason):
    both = compare(first=rule, second=other())
    assert both.differences.empty
    assert reason in both.unpaired["second", "first"]
    assert "Not paired (second and first)" in str(both)


def test_a_rule_does_not_differ_from_itself(rule):
    assert compare(rule, rule).differences.iloc[0].tolist() == [0, 0, 0, 0]


def test_names_stay_text(rule):
    summary = compare({"<b>&": rule, "a_b 5%": rule}).summary()
    assert "&lt;b&gt;&amp;" in summary.as_html()
    assert r"a\_b 5\%" in summary.as_latex()
    assert list(compare([rule, rule]).fits) == ["corrected (1)", "corrected (2)"]


def test_only_rules_are_compared(rule):
    with pytest.raises(SsitrError, match="nothing to compare"):
        compare()
    with pytest.raises(SsitrError, match="type Summary cannot be compared"):
        compare(rule, rule.summary())
