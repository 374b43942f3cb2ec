"""Figures of estimates with their intervals."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from ssitr.options import check_alpha
from ssitr.results.effects import Effects
from ssitr.results.linear import LinearRule
from ssitr.results.plots.canvas import (
    BLUE,
    GREY,
    axes,
    choice_names,
    interval_name,
    label,
    require,
    row_axes,
)
from ssitr.results.points import PointScore
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefficients(result: LinearRule, ax: "Axes | None" = None, *, alpha: float = 0.05) -> "Axes":
    """Plot a linear rule's coefficients, with their intervals if it has resamples."""
    require(result, LinearRule)
    params, alpha = result.params, check_alpha(alpha)
    ax, name = row_axes(ax, params.index), f"Coefficient at unit {result.norm} norm"
    ax.axvline(0, color=GREY, linewidth=0.8)
    if len(result.draws):
        limits, name = result.conf_int(alpha), f"{name}, with {interval_name(alpha)}"
        ax.hlines(range(len(params)), limits["lower"], limits["upper"], color=BLUE)
    ax.scatter(params, range(len(params)), 24, BLUE, zorder=3)
    label(ax, f"{name}; positive favours {choice_names(result)[1]}", title=result.verdict.headline)
    return ax


def effect(result: LinearRule, ax: "Axes | None" = None, *, alpha: float = 0.05) -> "Axes":
    """Plot the benefit of treatment in bands of the rule's index; it treats from 0 upward.

    Each row is put in a band, and scored, by a rule and models fitted without it.
    """
    require(result, LinearRule)
    evidence, (control, treated) = result.evidence(), choice_names(result)
    reach = stdtrit(result.freedom, 1 - check_alpha(alpha) / 2) * evidence.effect_se
    index, mean, known = evidence.index, evidence.effect, np.isfinite(reach)
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    ax.vlines(index[known], (mean - reach)[known], (mean + reach)[known], color=BLUE)
    ax.scatter(index, mean, 24, BLUE, zorder=3)
    shown = f"Bands of held-out rows, with {interval_name(alpha)}s"
    label(
        ax,
        f"Index of the rule, which gives {treated} from 0 upward",
        f"Benefit in {result.outcome} of {treated} over {control}, net of any cost",
        f"{result.verdict}. {shown}",
    )
    return ax


def value(
    result: LinearRule | TreeRule | PointScore | Effects,
    ax: "Axes | None" = None,
    *,
    paired: bool = False,
    alpha: float = 0.05,
) -> "Axes":
    """Plot the held-out value of the rule, of observed care, and of each arm for all.

    Those intervals may overlap where the rule is clearly better. With `paired`, the plot shows
    the rule's gain over each alternative, whose interval settles that.
    """
    require(result, LinearRule, TreeRule, PointScore, Effects)
    frame, choices = result.value(alpha=alpha), choice_names(result)
    names = ["The rule", "Observed care", *(f"All: {choice}" for choice in choices)]
    title = "" if isinstance(result, Effects) else result.verdict.headline
    names += ["The same share at random"] * (len(frame) - len(names))
    if paired:
        ax = _forest(ax, names[1:], frame[["gain", "gain_lower", "gain_upper"]].iloc[1:], BLUE)
        ax.axvline(0, color=GREY, linewidth=0.8)
        shown = f"The rule's held-out gain in {result.outcome}, with {interval_name(alpha)}"
        label(ax, shown, title=title)
        return ax
    colors = [BLUE] + [GREY] * (len(names) - 1)
    ax = _forest(ax, names, frame[["value", "lower", "upper"]], colors)
    ax.axvline(frame["value"].iloc[0], color=BLUE, linewidth=0.8, linestyle=":")
    better = f"{'higher' if result.maximize else 'lower'} is better"
    shown = f"Held-out mean of {result.outcome} ({better}), with {interval_name(alpha)}"
    label(ax, shown, title=title)
    return ax


def _forest(ax: "Axes | None", names: list[str], table: Any, colors: Any) -> "Axes":
    ax, (estimate, lower, upper) = row_axes(ax, names), table.to_numpy().T
    ax.hlines(range(len(names)), lower, upper, colors)
    ax.scatter(estimate, range(len(names)), 24, colors, zorder=3)
    return ax
