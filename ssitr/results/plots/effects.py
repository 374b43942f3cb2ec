"""Figures of subgroups, of ranking and of sensitivity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ssitr.results.effects import Effects
from ssitr.results.plots.canvas import (
    BLUE,
    COLORS,
    GREY,
    RED,
    axes,
    interval_name,
    label,
    legend,
    require,
    row_axes,
)
from ssitr.results.render.cells import format_p_value
from ssitr.results.tables.ranking import Ranking
from ssitr.results.tables.sensitivity import Sensitivity

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def subgroups(
    result: Effects,
    terms: str | Sequence[str],
    ax: "Axes | None" = None,
    *,
    alpha: float = 0.05,
    scale: str = "difference",
) -> "Axes":
    """Draw the forest plot of ``result.by(terms)``, with each term's test of interaction."""
    require(result, Effects)
    table, average, arms = (
        result.by(terms, alpha, scale=scale),
        result.average(alpha, scale=scale),
        result.compared,
    )
    names, rows, limits = ["All patients"], [0], ["effect", "lower", "upper"]
    for term, block in table.groupby("term", sort=False):
        p_value = float(block["interaction_pvalue"].iloc[0])
        names.append(f"{term}" + f" (interaction {format_p_value(p_value)})" * (p_value >= 0))
        for key, n in block["n"].iloc[:: len(arms)].items():
            rows.append(len(names))
            names.append(f"{np.array(key, object)[1]} (n = {n:,})")
    ax, handles = row_axes(ax, names, 0.14 + 0.1 * len(arms)), []
    for at, text in enumerate(ax.get_yticklabels()):
        text.set_fontweight("normal" if at in rows[1:] else "bold")
    numbers = np.vstack([average[limits], table[limits]]).reshape(len(rows), len(arms), -1)
    for at, (effect, lower, upper) in enumerate(numbers.transpose(1, 2, 0)):
        color, places = COLORS[at % len(COLORS)], np.add(rows, 0.8 * ((at + 0.5) / len(arms) - 0.5))
        ax.axvline(effect[0], color=color, linewidth=0.8, linestyle=":")
        ax.hlines(places, lower, upper, color)
        handles.append(ax.scatter(effect, places, 24, color, zorder=3))
    ax.axvline(int(scale != "difference"), color=GREY, linewidth=0.8)
    ax.set_xscale("linear" if scale == "difference" else "log")
    if len(arms) > 1:
        legend(ax, handles, list(map(str, arms)))
    against = f"against {result.treatment} = {result.reference}"
    measure = {"ratio": "Ratio of", "odds_ratio": "Odds ratio of"}.get(scale, "Effect on")
    label(ax, f"{measure} {result.outcome} {against}, with {interval_name(alpha)}")
    return ax


def toc(result: Effects | Ranking, ax: "Axes | None" = None) -> "Axes":
    """Plot how much more than average the top share benefits, with a pointwise band."""
    ranking = _ranking(result)
    ax = _curve(ax, ranking, "toc", f"Benefit in {ranking.outcome}, less the average")
    ax.axhline(0, color=GREY, linewidth=0.8, linestyle="--")
    return ax


def qini(result: Effects | Ranking, ax: "Axes | None" = None) -> "Axes":
    """Plot the gain from treating the top share, and dashed that of a share chosen at random."""
    ranking = _ranking(result)
    ax = _curve(ax, ranking, "gain", f"Gain in mean {ranking.outcome} over treating nobody")
    ax.plot([0, 1], [0, ranking.curves.gain.estimate[-1]], "--", color=GREY, linewidth=0.8)
    return ax


def effect_groups(result: Effects | Ranking, ax: "Axes | None" = None) -> "Axes":
    """Plot the held-out effect in each fifth of predicted benefit."""
    ranking, ax = _ranking(result), axes(ax)
    table = ranking.groups
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.vlines(table.index, table["lower"], table["upper"], color=BLUE)
    ax.scatter(table.index, table["effect"], 24, BLUE, zorder=3)
    ax.set_xticks(table.index)
    effect = f"Effect on {ranking.outcome}, with {interval_name(ranking.alpha)}"
    label(ax, "Fifth of patients, from the most predicted benefit to the least", effect)
    return ax


def sensitivity(result: Sensitivity, ax: "Axes | None" = None) -> "Axes":
    """Plot the strengths of confounding that erase the weakest gain or effect, or its limit."""
    require(result, Sensitivity)
    table, ax = result.table, axes(ax)
    row = table.iloc[int(np.argmin(table["robustness"]))]
    point = [] if result.covariate is None else [row["treatment_share"], row["outcome_share"]]
    edge = min(max(3 * row["robustness"], 1.3 * max(point, default=0), 0.05), 1)
    shares, drawn = np.linspace(0, edge, 201)[1:], {}
    for name, value, style in (
        (f"The {result.quantity} is zero", row["robustness"], "-"),
        (f"Its {interval_name(result.alpha)} reaches zero", row["robustness_limit"], "--"),
    ):
        outcome = value**2 / max(1 - value, 1e-12) * (1 - shares) / shares
        drawn[name] = ax.plot(shares, outcome, style, color=BLUE)[0]
    on_top: dict[str, Any] = {"zorder": 3, "clip_on": False}
    if point:
        drawn[f"As strong as {result.covariate}"] = ax.plot(*point, "D", color=RED, **on_top)[0]
    ax.set(xlim=(0, edge), ylim=(0, edge))
    legend(ax, list(drawn.values()), list(drawn))
    shown = "treatment's weights", f"residual outcome ({row.name})"
    label(ax, *(f"Explained share of the {each}" for each in shown))
    return ax


def _ranking(result: Effects | Ranking) -> Ranking:
    require(result, Effects, Ranking)
    return result.ranking() if isinstance(result, Effects) else result


def _curve(ax: "Axes | None", ranking: Ranking, name: str, height: str) -> "Axes":
    ax, curve = axes(ax), ranking.curve
    limits = curve[f"{name}_lower"], curve[f"{name}_upper"]
    ax.fill_between(curve["share"], *limits, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(curve["share"], curve[name], color=BLUE)
    ax.set_xlim(0, 1)
    band = f"Held out, with pointwise {interval_name(ranking.alpha)}s"
    label(ax, "Share of patients, from the most predicted benefit", height, band)
    return ax
