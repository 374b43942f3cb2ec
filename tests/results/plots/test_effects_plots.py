import numpy as np
import pytest
from matplotlib.figure import Figure

import ssitr


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def test_the_forest_plot_shows_every_arm_in_every_subgroup(results, ax):
    found, terms = results["effects"], "site + I(`cost $ in_$` > 1)"
    ssitr.plot.subgroups(found, terms, ax)
    for arm, points in zip(found.compared, ax.collections[1::2], strict=True):
        effects = found.by(terms).xs(arm, level="arm")["effect"]
        assert np.allclose(
            points.get_offsets()[:, 0], [found.average().loc[arm, "effect"], *effects]
        )
    assert ax.get_yticklabels()[1].get_text().startswith("site (interaction p")


@pytest.mark.parametrize(("plot", "column"), [(ssitr.plot.toc, "toc"), (ssitr.plot.qini, "gain")])
def test_a_curve_is_that_of_the_ranking(results, ax, plot, column):
    line = plot(results["effects"], ax).lines[0]
    assert np.allclose(line.get_xydata(), results["ranking"].curve[["share", column]])


def test_the_groups_are_those_of_the_ranking(results, ax):
    points = ssitr.plot.effect_groups(results["ranking"], ax).collections[1].get_offsets()
    assert np.allclose(points[:, 1], results["ranking"].groups["effect"])


def test_the_contour_of_sensitivity_erases_the_weakest_gain(results, ax):
    sensitivity = results["sensitivity"]
    treatment, outcome = ssitr.plot.sensitivity(sensitivity, ax).lines[0].get_xydata()[-50]
    assert sensitivity.bounds(outcome, treatment)["least"].min() == pytest.approx(0, abs=1e-8)


def test_effects_have_the_plots_of_a_rule():
    trial = ssitr.datasets.two_arm("K").sample(200, 0, rng=0)
    found = ssitr.effects("y ~ a | x1 + x2", trial, rng=0)
    drawn = ssitr.plot.value(found).collections[1].get_offsets()[:, 0]
    assert drawn.tolist() == found.value()["value"].tolist()
    assert ssitr.plot.overlap(found).get_xlabel() == "Propensity for a = 1"
    assert len(ssitr.plot.balance(found).get_yticks()) == 2
