"""The figure of survival, or of cumulative incidence, under a rule."""

from itertools import cycle, product
from typing import TYPE_CHECKING

from ssitr.errors import SsitrError
from ssitr.results.linear import LinearRule
from ssitr.results.plots.canvas import COLORS, axes, choice_names, label, legend, require
from ssitr.results.tree_rule import TreeRule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def survival(result: LinearRule | TreeRule, ax: "Axes | None" = None) -> "Axes":
    """Plot survival up to the horizon under the rule, held out, and under each arm for all.

    Each is the Kaplan-Meier curve of the rows that followed it, weighted by their chances of
    treatment, labeling and censoring. Where the estimand is a risk or time lost, each is the
    cumulative incidence of the event, by Aalen-Johansen. `value` gives the intervals.
    """
    require(result, LinearRule, TreeRule)
    if result.survival is None:
        raise SsitrError(
            f"The outcome {result.outcome!r} is not a censored time. Fit one as in "
            '"Surv(days, died) ~ arm | age", or use plot.value.'
        )
    ax, report = axes(ax), result.survival()
    lines = ax.step(report.times, report.curves[0], where="post", color=COLORS[0], linewidth=2.2)
    styles = cycle(product(("--", ":", "-."), COLORS[1:]))
    for curve, (style, color) in zip(report.curves[1:], styles, strict=False):
        lines += ax.step(report.times, curve, where="post", color=color, linestyle=style)
    if report.incidence is None:
        top, quantity = 1.02, "Chance of being free of the event"
    else:
        top, quantity = None, f"Cumulative incidence of {report.incidence}"
    ax.set(xlim=(0, report.times[-1]), ylim=(0, top))
    label(ax, f"Time, in {result.outcome}", quantity)
    rule = f"The rule ({result.verdict.headline})"
    legend(ax, lines, [rule, *(f"All: {choice}" for choice in choice_names(result))])
    return ax
