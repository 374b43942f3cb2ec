"""Which terms the effect's predictions need, and the ranking by a score made elsewhere."""

import numpy as np
import pandas as pd
import pytest

import ssitr

FORMULA, QUICK = "y ~ a | x + prognosis + idle + ward", {"rng": 0, "n_repeats": 1}


def trial(n=2000):
    """The effect is x, of variance 1, plus 1 in one of three wards, of variance 2 / 9."""
    rng = np.random.default_rng(0)
    (x, prognosis, idle, noise), a = rng.normal(size=(4, n)), rng.integers(2, size=n)
    ward = rng.choice(list("nes"), n)
    y = 2 * prognosis + a * (x + (ward == "s")) + noise
    columns = {"y": y, "a": a, "x": x, "prognosis": prognosis, "idle": idle, "ward": ward}
    return pd.DataFrame(columns).assign(site=rng.integers(60, size=n), w=rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("feature", ["alone", "cluster", "weights", "unlabeled", "gaps", "arms"])
def test_importance_is_the_variance_of_the_effect_that_only_a_term_explains(feature):
    data = trial()
    data["y"] = data["y"].mask((data.index % 4 == 0) & (feature == "unlabeled"))
    data["idle"] = data["idle"].mask((data.index % 5 == 0) & (feature == "gaps"))
    data["a"] *= 1 + data.index % 2 * (feature == "arms")
    options = {"cluster": {"cluster": "site"}, "weights": {"weights": "w"}}.get(feature, {})
    table = ssitr.effects(FORMULA, data, **QUICK, **options).importance()
    assert list(table.index[:2]) == ["x", "ward"]
    assert (abs(table["importance"][:2] - [1, 2 / 9]) < 3 * table["se"][:2]).all()
    assert table["pvalue"].iloc[0] < 0.001
    assert (table["pvalue"][2:] > 0.01).all()


def test_importance_with_a_censored_outcome():
    data, rng = trial(), np.random.default_rng(1)
    time, seen = rng.exponential(np.exp(data["a"] * data["x"])), rng.exponential(3, len(data))
    data = data.assign(t=np.minimum(time, seen), died=time <= seen)
    table = ssitr.effects("Surv(t, died) ~ a | idle + x", data, horizon=1, **QUICK).importance()
    assert table.index[0] == "x"
    assert table["lower"].iloc[0] > 0


def test_a_score_made_elsewhere_is_ranked_by_its_order_alone():
    data = trial().assign(score=lambda rows: np.exp(rows["x"]), against=lambda rows: -rows["x"])
    found = ssitr.effects(FORMULA, data, **QUICK)
    by_x, by_score, against = (found.ranking(by=by).autoc for by in ("x", "score", "against"))
    pd.testing.assert_series_equal(by_x, by_score)
    # The area under the TOC curve of a standard normal effect is the mean of phi(z) / (1 - Phi(z)).
    assert abs(by_x["estimate"] - 0.9032) < 3 * by_x["se"]
    assert against["upper"] < 0


def test_a_score_with_gaps_or_of_text_is_refused():
    data = trial(400).assign(score=lambda rows: rows["x"].mask(rows.index < 3))
    found = ssitr.effects(FORMULA, data, **QUICK)
    for by in ("score", "ward"):
        with pytest.raises(ssitr.SsitrError, match=by):
            found.ranking(by=by)
