import numpy as np
import pytest

from ssitr import SsitrError
from ssitr.datasets import two_arm, two_arm_names

WITH_A_RULE = [name for name in two_arm_names() if name != "Z"]


@pytest.mark.parametrize("name", WITH_A_RULE)
def test_no_nearby_rule_beats_the_truth(name):
    design = two_arm(name)
    nudges = np.random.default_rng(0).normal(0, 0.1, (10, len(design.params)))
    assert min(design.regret(design.params + nudge) for nudge in nudges) > 0


@pytest.mark.parametrize("name", ["Q", "R"])
def test_a_curved_design_has_its_best_rule_where_the_boundary_balances(name):
    design, (intercept, *slopes) = two_arm(name), two_arm(name).params.iloc[:3]
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    normal = np.array(slopes) / np.hypot(*slopes)
    line = -intercept / np.hypot(*slopes) * normal + np.outer(nodes, [-normal[1], normal[0]])
    # At these values, the other covariates' terms equal their means.
    others = np.tile([np.sqrt(2 / np.pi), 0, 0, 0], (len(nodes), 1))
    effect = design.effect(np.hstack([line, others]))
    assert [weights @ effect, weights @ (effect * nodes)] == pytest.approx([0, 0], abs=1e-4)


def test_samples_follow_the_design():
    design = two_arm("MQ")
    data = design.sample(20_000, 50_000, rng=0)
    labeled = data.dropna()
    x = labeled[design.columns].to_numpy()
    noise = labeled["y"] - design.baseline(x) - labeled["a"] * design.effect(x)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.01)
    assert labeled["x2"].mean() - data["x2"].mean() > 0.4


def test_an_unknown_design_lists_the_known_ones():
    with pytest.raises(SsitrError, match="strong S1"):
        two_arm("S9")
