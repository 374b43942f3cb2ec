"""Figures that show how far the weights can be trusted."""

from typing import TYPE_CHECKING

import numpy as np

from ssitr.errors import SsitrError
from ssitr.results.effects import Effects
from ssitr.results.fusion import Fusion
from ssitr.results.linear import LinearRule
from ssitr.results.plots.canvas import (
    BLUE,
    GREY,
    RED,
    axes,
    choice_names,
    label,
    legend,
    require,
    row_axes,
)
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_LIMIT = 0.1


def overlap(result: LinearRule | TreeRule | Effects, ax: "Axes | None" = None) -> "Axes":
    """Plot the propensities: a mirrored histogram for two arms, and their ranges for more."""
    require(result, LinearRule, TreeRule, Effects)
    checks, names = result.checks(), choice_names(result)
    if len(names) != 2:
        ax, (least, median, greatest) = row_axes(ax, names), checks.quantiles.T
        ax.hlines(range(len(names)), least, greatest, color=BLUE)
        ax.scatter(median, range(len(names)), 24, BLUE, zorder=3)
        ax.set_xlim(left=0)
        label(ax, "Propensity over the labeled rows: least, median and greatest")
        return ax
    ax, (control, treated) = axes(ax), checks.histogram[1]
    edges = np.linspace(0, 1, len(treated) + 1)
    bars = [
        ax.bar(edges[:-1], counts, edges[1], align="edge", color=color, edgecolor="white", lw=0.4)
        for counts, color in ((treated, BLUE), (-control, RED))
    ]
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set_xlim(0, 1)
    ax.locator_params(axis="y", integer=True)
    ax.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
    legend(ax, bars, names[::-1])
    label(ax, f"Propensity for {names[1]}", "Labeled rows")
    return ax


def balance(result: LinearRule | TreeRule | Effects | Fusion, ax: "Axes | None" = None) -> "Axes":
    """Plot each covariate's imbalance in its worst arm, before and after weighting.

    A fusion shows its calibration weights, and a rule its inverse-probability weights. The dashed
    line is the usual limit of 0.1 SD.
    """
    require(result, LinearRule, TreeRule, Effects, Fusion)
    table = result.balance if isinstance(result, Fusion) else result.diagnostics().balance
    if table.empty:
        raise SsitrError("This result has no covariates to balance. Add some to the formula.")
    worst = table.abs().groupby(level=1, sort=False).max()
    worst = worst.sort_values("before", ascending=False, kind="stable")
    ax, rows = row_axes(ax, worst.index), range(len(worst))
    ax.axvline(_USUAL_LIMIT, color=GREY, linewidth=0.8, linestyle="--")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, worst["before"], worst["after"], color="0.85", zorder=1)
    before = ax.scatter(worst["before"], rows, 30, facecolors="white", edgecolors=RED, zorder=3)
    after = ax.scatter(worst["after"], rows, 24, BLUE, zorder=3)
    legend(ax, [before, after], ["Before weighting", "After weighting"])
    label(ax, "Largest difference of an arm from all rows, in SDs")
    return ax
