"""A linear rule rounded to whole points, with the held-out value of that rounding."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.analyses.linear import LinearAnalysis
from ssitr.evaluation.held_out import hold_out_rules
from ssitr.evaluation.value import Values, estimate_values
from ssitr.numerics.fences import fences
from ssitr.rules.budget import Budget
from ssitr.rules.linear.points import PointsFit, Rounding


class Rounded(NamedTuple):
    """The score from all rows, and its values."""

    final: PointsFit
    values: Values


def round_rule(
    analysis: LinearAnalysis, ranges: Ints, columns: Sequence[list[int]], budget: Budget | None
) -> Rounded:
    """Round the rule and each fold's, given the rows' `ranges` and each item's `columns`."""
    x, scores = analysis.x, analysis.scorer.held_out
    limit = budget or Budget(1.0, scores.among(scores.unrestricted).target)
    rounding = Rounding(
        x, fences(x), ranges, columns, limit.weights, limit.share, analysis.training
    )
    final, refitted = rounding(analysis.final), [*map(rounding, analysis.refitted)]
    held_out = hold_out_rules(analysis.scorer, cast(Floats, ranges), refitted, final, bool(budget))
    return Rounded(final, estimate_values(held_out))
