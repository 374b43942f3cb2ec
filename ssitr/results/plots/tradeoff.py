"""The figure of benefit against harm."""

from typing import TYPE_CHECKING

from ssitr.results.linear import LinearRule
from ssitr.results.plots.canvas import (
    BLUE,
    GREY,
    RED,
    axes,
    choice_names,
    interval_name,
    label,
    require,
)
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tradeoff(
    result: LinearRule | TreeRule, ax: "Axes | None" = None, *, alpha: float = 0.05
) -> "Axes":
    """Plot held-out benefit against harm at each price, with the share treated and any limit."""
    require(result, LinearRule, TreeRule)
    table, ax = result.tradeoff(alpha), axes(ax)
    harm, benefit = table["harm"], table["benefit"]
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(benefit, table["harm_lower"], table["harm_upper"], color=BLUE, alpha=0.3)
    ax.vlines(harm, table["benefit_lower"], table["benefit_upper"], color=BLUE, alpha=0.3)
    ax.plot(harm, benefit, "o-", color=BLUE, markersize=4)
    for row in table.loc[~(table["share"] * 10).round().duplicated()].itertuples():
        share, at = f"{row.share:.0%}", (row.harm, row.benefit)
        ax.annotate(share, at, xytext=(5, -11), textcoords="offset points", size="small")
    if result.max_harm is not None:
        ax.axvline(result.max_harm, color=RED, linewidth=1, linestyle="--")
    first = choice_names(result)[0]
    label(
        ax,
        f"Rise in mean {result.harm} over {first} for all",
        f"Gain in {result.outcome} over {first} for all",
        f"Held out at each price of harm, with the share treated and {interval_name(alpha)}s",
    )
    return ax
