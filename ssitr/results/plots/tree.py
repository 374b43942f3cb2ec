"""The figure of a tree."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ssitr.results.plots.canvas import (
    COLORS,
    GREY,
    LITERAL,
    axes,
    choice_names,
    label,
    require,
    wrap,
)
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.storage import NotComputedError
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONDITION_WIDTH, _ACTION_WIDTH = 22, 26
_LEAF_ROOM = 1.3
_RELATIONS = {
    "<=": "≤\N{NO-BREAK SPACE}",
    ">": ">\N{NO-BREAK SPACE}",
    "is": "is ",
    "is not": "is not ",
}


def tree(result: TreeRule | PolicyTree, ax: "Axes | None" = None) -> "Axes":
    """Draw a tree from left to right, with each leaf's recommendation and size."""
    require(result, TreeRule, PolicyTree)
    policy = result.tree if isinstance(result, TreeRule) else result
    shape, depths = policy.tree, policy.tree.node_depths
    conditions, leaves = _conditions(policy), _leaf_texts(result)
    lines = max(text.count("\n") + 1 for text in [*conditions.values(), *leaves.values()])
    ax = axes(ax, 1.9 * (policy.depth + _LEAF_ROOM), len(leaves) * (0.17 * lines + 0.35) + 0.55)
    heights = np.zeros(len(depths))
    heights[shape.leaves] = range(len(leaves))
    ends = np.where(np.isin(range(len(depths)), shape.leaves), policy.depth, depths)
    for node in np.setdiff1d(range(len(depths)), shape.leaves)[::-1]:
        children = [shape.left[node], shape.right[node]]
        heights[node], start = heights[children].mean(), depths[node]
        for child in children:
            path = [start, start, ends[child]], heights[[node, child, child]]
            ax.plot(*path, color=GREY, linewidth=1, clip_on=False)
            _text(ax, conditions[child], start, heights[child], (6, 3), va="bottom")
    shades = np.unique(shape.action[shape.leaves], return_inverse=True)[1]
    for (node, text), shade in zip(leaves.items(), shades, strict=True):
        color = COLORS[shade % len(COLORS)]
        box = {"boxstyle": "round,pad=0.4", "facecolor": (color, 0.15), "edgecolor": color}
        _text(ax, text, policy.depth, heights[node], (4, 0), va="center", bbox=box)
    ax.set(xlim=(-0.03, policy.depth + _LEAF_ROOM), ylim=(len(leaves) - 0.5, -0.8))
    ax.set_axis_off()
    if isinstance(result, TreeRule):
        with suppress(NotComputedError):
            label(ax, title=result.verdict.headline)
    return ax


def _text(ax: "Axes", text: str, x: float, y: float, shift: tuple[int, int], **style: Any) -> None:
    ax.annotate(text, (x, y), shift, textcoords="offset points", size="small", **style, **LITERAL)


def _conditions(policy: PolicyTree) -> dict[int, str]:
    """Return, for each node but the root, the condition that leads to it from its parent."""
    shape, found = policy.tree, {}
    for node in np.setdiff1d(range(len(shape.left)), shape.leaves):
        children = shape.left[node], shape.right[node]
        for child, side in zip(children, policy.conditions(node), strict=True):
            text = f"{side.variable} {_RELATIONS[side.relation]}{side.value}"
            found[child] = wrap(text, _CONDITION_WIDTH)
    return found


def _leaf_texts(result: TreeRule | PolicyTree) -> dict[int, str]:
    policy = result.tree if isinstance(result, TreeRule) else result
    shape, names = policy.tree, policy.nodes["action"].tolist()
    if isinstance(result, TreeRule):
        choices = choice_names(result)
        names = [choices[action] for action in shape.action]
    return {n: f"{wrap(names[n], _ACTION_WIDTH)}\nn = {shape.size[n]:,}" for n in shape.leaves}
