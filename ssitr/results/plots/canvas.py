"""What the figures share: their Axes, their colours, and text that stays text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ssitr.errors import SsitrError
from ssitr.results.effects import Effects
from ssitr.results.linear import LinearRule
from ssitr.results.points import PointScore
from ssitr.results.render.cells import format_coverage
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, RED, GREY = COLORS[0], COLORS[1], "#666666"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_LABEL_WIDTH = 36


def require(result: Any, *kinds: type) -> None:
    """Refuse a result of which this figure cannot be drawn."""
    if not isinstance(result, kinds):
        raise SsitrError(
            f"This plot cannot be drawn of the type {type(result).__name__}. "
            f"Give one of: {', '.join(kind.__name__ for kind in kinds)}."
        )


def axes(ax: "Axes | None", width: float = 6.4, height: float = 4.0) -> "Axes":
    """Return the user's Axes, or those of a new figure of this size in inches."""
    try:
        from matplotlib import pyplot
        from matplotlib.axes import Axes
    except ImportError as error:
        raise SsitrError(
            "Plots need matplotlib. Install ssitr's `plot` extra, or run: pip install matplotlib"
        ) from error
    if ax is None:
        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise SsitrError(f"`ax` is a {type(ax).__name__}. Give one matplotlib Axes, or None.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def row_axes(ax: "Axes | None", names: Iterable[object], pitch: float = 0.24) -> "Axes":
    """Return Axes with one named row for each of `names`, from the top down at 0, 1, ..."""
    labels = [wrap(name, _LABEL_WIDTH) for name in names]
    lines = [label.splitlines() or [""] for label in labels]
    widest = max((len(line) for label in lines for line in label), default=0)
    row = pitch + 0.14 * (max(map(len, lines), default=1) - 1)
    ax = axes(ax, 5.2 + 0.07 * widest, max(2.4, 1.3 + row * len(labels)))
    ax.set_yticks(range(len(labels)), labels, fontsize="small", **LITERAL)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def wrap(text: object, width: int) -> str:
    """Break text into lines."""
    return "\n".join(textwrap.wrap(str(text), width, break_on_hyphens=False))


def label(ax: "Axes", x: str = "", y: str = "", title: str = "") -> None:
    """Name the axes, and set any title."""
    ax.set_xlabel(wrap(x, 64), **LITERAL)
    ax.set_ylabel(wrap(y, 46), **LITERAL)
    ax.set_title(wrap(title, 64), loc="left", fontsize="medium", **LITERAL)


def legend(ax: "Axes", handles: Sequence[Any], names: Sequence[str]) -> None:
    """Put a key above the Axes, where it hides nothing."""
    key = ax.legend(
        handles,
        ["name"] * len(names),  # matplotlib leaves out names that start with an underscore.
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(names),
        frameon=False,
        fontsize="small",
    )
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=wrap(name, 28), **LITERAL)


def choice_names(rule: LinearRule | TreeRule | PointScore | Effects) -> list[str]:
    """Name what a rule may recommend; arms that are mere codes get the treatment's name too."""
    labels = rule.labels if isinstance(rule, TreeRule) else rule.arms
    coded = not any(isinstance(arm, str) for arm in rule.arms)
    return [f"{rule.treatment} = " * coded + str(each) for each in labels]


def interval_name(alpha: float) -> str:
    """Return such as "95% interval"."""
    return f"{format_coverage(alpha)} interval"
