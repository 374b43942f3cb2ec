"""Figures. Each takes a result and an optional Axes, and returns the Axes.

They need matplotlib, which comes with the ``plot`` extra.
"""

from ssitr.results.plots.effects import effect_groups, qini, sensitivity, subgroups, toc
from ssitr.results.plots.estimates import coefficients, effect, value
from ssitr.results.plots.fusion import fusion_path, fusion_stability
from ssitr.results.plots.survival import survival
from ssitr.results.plots.tradeoff import tradeoff
from ssitr.results.plots.tree import tree
from ssitr.results.plots.weighting import balance, overlap

__all__ = [
    "balance",
    "coefficients",
    "effect",
    "effect_groups",
    "fusion_path",
    "fusion_stability",
    "overlap",
    "qini",
    "sensitivity",
    "subgroups",
    "survival",
    "toc",
    "tradeoff",
    "tree",
    "value",
]
