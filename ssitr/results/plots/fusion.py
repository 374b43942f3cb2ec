"""Figures of how arms fuse."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ssitr.arrays import Ints
from ssitr.errors import SsitrError, listing
from ssitr.results.fusion import Fusion
from ssitr.results.plots.canvas import COLORS, GREY, LITERAL, axes, label, require, row_axes, wrap
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def fusion_path(
    result: Fusion | TreeRule, ax: "Axes | None" = None, *, term: str | None = None
) -> "Axes":
    """Plot the arms joining as the penalty grows, coloured by their final groups.

    The dashed line marks the chosen strength. With a `term`, such as "Intercept", the lines are
    the arms' penalised coefficients for it.
    """
    fusion = _fusion(result)
    path, order = fusion.grouping.path, _arm_order(fusion)
    if term is None:
        ax = row_axes(ax, [fusion.arms[arm] for arm in order], pitch=0.19)
        together = path.groups[:, :, None] == path.groups[:, None, :]
        heights = together @ np.argsort(order) / together.sum(axis=2)
    elif term in fusion.spec.columns:
        ax, heights = axes(ax), fusion.path_params[term].to_numpy().reshape(path.groups.shape)
    else:
        raise SsitrError(f"`term` is {term!r}. Choose from {listing(fusion.spec.columns, 40)}.")
    for line, group in zip(heights.T, fusion.codes, strict=True):
        ax.plot(path.strengths, line, color=COLORS[group % len(COLORS)], linewidth=1.2)
    ax.axvline(fusion.strength, color=GREY, linewidth=0.8, linestyle="--")
    if (positive := path.strengths[path.strengths > 0]).size:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.5)
    ax.margins(x=0.01)
    label(ax, "Strength of the penalty", "" if term is None else f"Coefficient of {term}")
    return ax


def fusion_stability(result: Fusion | TreeRule, ax: "Axes | None" = None) -> "Axes":
    """Plot the share of resamples that fuse each pair of arms; the chosen groups are boxed."""
    fusion = _fusion(result)
    order = _arm_order(fusion)
    names = [wrap(fusion.arms[arm], 44) for arm in order]
    lines = [name.splitlines() or [""] for name in names]
    side = max(3.0, (0.04 + 0.14 * max(map(len, lines))) * len(names))
    side += 0.07 * max(len(line) for name in lines for line in name)
    ax = axes(ax, side + 1.5, side + 0.5)
    shares = fusion.stability().to_numpy()[np.ix_(order, order)]
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize="small", **LITERAL)
    ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    edges = np.flatnonzero(np.diff(fusion.codes[order], prepend=-1, append=-1)) - 0.5
    for start, end in pairwise(edges):
        box = [start, end, end, start], [start, start, end, end]
        ax.fill(*box, fill=False, edgecolor=COLORS[1], linewidth=1.5, clip_on=False)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0.15, 0.035, 0.7)))
    bar.set_label(f"Share of {fusion.n_resamples} resamples that fuse the pair", **LITERAL)
    return ax


def _fusion(result: Fusion | TreeRule) -> Fusion:
    require(result, Fusion, TreeRule)
    fusion = result.fusion if isinstance(result, TreeRule) else result
    if fusion is None:
        raise SsitrError("This tree's arms were not fused from the data. Fit it with fuse=True.")
    return fusion


def _arm_order(fusion: Fusion) -> Ints:
    """Put the arms of a group side by side, and next to each arm or group what it joins next."""
    steps, codes = fusion.grouping.path.groups, fusion.codes
    first_of_group = np.unique(codes, return_index=True)[1][codes]
    return np.lexsort([*steps, codes, *steps[fusion.grouping.step :, first_of_group]])
