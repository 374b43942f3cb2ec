import numpy as np
import pandas as pd
import pytest

import ssitr

FORMULA = "y ~ a | x1 + x2"


def trial(n=600, seed=0, arms=2):
    """The effect of arm k is k (1 + x1 + w), of which w is no covariate of the formula."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x1", "x2", "w"])
    data["a"], data["sex"] = rng.integers(arms, size=n), rng.choice(["f", "m"], n)
    noise = rng.normal(size=n)
    return data.assign(y=data["x2"] + data["a"] * (1 + data["x1"] + data["w"]) + noise)


@pytest.mark.parametrize("maximize", [True, False])
def test_the_average_is_the_difference_of_two_values(maximize):
    data, options = trial(), {"cost": 0.3, "maximize": maximize, "rng": 1}
    value = ssitr.evaluate(FORMULA, data, 1, **options)
    average = ssitr.effects(FORMULA, data, **options).average().loc[1]
    assert average["effect"] == pytest.approx(value["value"].diff()["all 1"], abs=1e-10)
    assert average["se"] == pytest.approx(value.loc["all 0", "gain_se"], rel=1e-8)


def test_a_prediction_uses_the_confounders_or_else_averages_over_them():
    found = ssitr.effects(FORMULA, trial(2000), adjust="w", rng=0)
    new = pd.DataFrame({"x1": [0.0, 1.0], "x2": 0.0, "w": [1.0, np.nan]}, index=["p", "q"])
    assert found.predict(new)["effect"].to_dict() == pytest.approx({"p": 2, "q": 2}, abs=0.25)
    assert found.predict(new[["x1", "x2"]])["effect"].tolist() == pytest.approx([1, 2], abs=0.25)
