import numpy as np
import pandas as pd
import polars as pl
import pytest

from ssitr.api.calibrate import calibrate
from ssitr.errors import SsitrError, SsitrWarning

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), range(100, 160), ["a", "b"])


@pytest.mark.parametrize(
    "target",
    [
        [0.3, -0.2],
        {"b": -0.2, "a": 0.3, "c": 9},
        pd.Series({"b": -0.2, "a": 0.3}),
        pd.DataFrame({"b": [-0.4, 0], "a": [0.1, 0.5]}),
        np.array([[0.1, -0.4], [0.5, 0]]),
    ],
)
def test_every_form_of_target_gives_the_same_weights(target):
    weights = calibrate(X, target)
    assert weights.index.equals(X.index)
    np.testing.assert_allclose(weights @ X, [0.3, -0.2], atol=1e-10)
    np.testing.assert_allclose(weights, calibrate(X.to_numpy(), [0.3, -0.2]), atol=1e-12)


def test_polars_frames_and_names_of_divergences():
    by_name = calibrate(pl.DataFrame(X.to_dict("list")), [0.3, 0], "empirical_likelihood")
    np.testing.assert_allclose(by_name, calibrate(X, [0.3, 0], -1))


def test_sampling_weights_act_as_repeated_rows():
    counts = np.arange(60) % 3 + 1
    repeated = calibrate(X.loc[X.index.repeat(counts)], [0.3, 0]).groupby(level=0).sum()
    np.testing.assert_allclose(calibrate(X, [0.3, 0], weights=counts), repeated, atol=1e-10)


def test_an_unreachable_target_is_reported():
    with pytest.warns(SsitrWarning, match=r"'b' is furthest off.*effective sample size"):
        weights = calibrate(X, [0, 9])
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": [0.1]}, "one mean for each column"),
        ({"target": {"a": 0}}, r"lacks \['b'\]"),
        ({"target": [0, np.nan]}, "missing or infinite"),
        ({"X": X.assign(b="x")}, "not numeric"),
        ({"X": X.iloc[:0]}, "no rows"),
        ({"gamma": "raking"}, "`gamma`"),
        ({"gamma": np.nan}, "`gamma`"),
        ({"weights": np.zeros(60)}, "positive"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(SsitrError, match=message):
        calibrate(**{"X": X, "target": [0, 0]} | arguments)
