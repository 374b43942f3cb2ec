import numpy as np
import pandas as pd
import pytest

from ssitr.datasets.many_arms import many_arm
from ssitr.errors import SsitrError


@pytest.mark.parametrize("name", ["F1", "F2", "all different", "all alike"])
def test_truth_agrees_with_a_large_sample(name):
    design = many_arm(name)
    data = pd.concat([design.sample(rng=seed) for seed in range(60)])
    as_observed = design.rewards(design.groups * 0).iloc[:, 0]
    assert as_observed.mean() == pytest.approx(data["y"].mean(), abs=0.025)
    by_group = data["y"].groupby(data["arm"].map(design.groups).to_numpy()).mean()
    if name != "all different":
        np.testing.assert_allclose(design.rewards().mean(), by_group, atol=0.05)


def test_arms_differ_in_size_and_covariates():
    data = many_arm("F1", 48).sample(n_unlabeled=20_000, rng=0)
    assert data.groupby("arm")["y"].count().tolist() == [150, 125, 100, 75] * 12
    rates = data["x1"].groupby((data["arm"] - 1) % 4).mean()
    np.testing.assert_allclose(rates, [0.2, 0.4, 0.6, 0.8], atol=0.02)


@pytest.mark.parametrize(("name", "n_arms"), [("F3", 16), ("F1", 10)])
def test_unknown_designs_are_refused(name, n_arms):
    with pytest.raises(SsitrError):
        many_arm(name, n_arms)
