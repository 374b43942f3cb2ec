"""The statement that opens the summary of a rule which is not identified."""

import numpy as np
import pandas as pd

import ssitr


def test_the_statement_keeps_its_level_whatever_the_summary_shows():
    rng, n = np.random.default_rng(4), 300
    data = pd.DataFrame({"x": rng.normal(size=n), "a": np.arange(n) % 2})
    data["y"] = 0.3 * data["x"] * data["a"] + rng.normal(size=n)
    rule = ssitr.fit("y ~ a | x", data, propensity=0.5, n_resamples=0, rng=0)
    assert not rule.identified
    assert (rule.value(0.6)["gain_lower"].iloc[2:] > 0).all()
    assert rule.summary(0.6).sections[0].text == rule.summary().sections[0].text
