"""The summary's comparison with the unrestricted rule."""

import pytest

import ssitr


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rules_that_agree_on_every_row_have_no_gap(trial):
    data = trial.assign(arm=trial["arm"].mask(trial["age"] < 46, "_low $5 & $6"))
    data["y"] += 50 * data["y"].std() * (data["arm"] == "_low $5 & $6")
    gap = ssitr.fit_tree("y ~ arm | age + site", data, rng=0).reports.gap()
    assert (gap.estimate.tolist(), gap.se.tolist()) == ([0], [0])
