"""From a linear analysis to its score in points."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.design import Design
from ssitr.design.matrix.readings import FittedReading, Reading, find_readings
from ssitr.evaluation.analyses.linear import LinearAnalysis
from ssitr.evaluation.held_out import hold_out
from ssitr.evaluation.value import estimate_values
from ssitr.models.features import fences
from ssitr.results.base import Deferred
from ssitr.results.points import Item, PointScore
from ssitr.rules.budget import Budget
from ssitr.rules.linear.points import Rounding
from ssitr.rules.linear.ranges import range_of, round_cuts


def point_score(
    design: Design, analysis: LinearAnalysis, budget: Budget | None
) -> Deferred[PointScore]:
    """Read what is needed of the user's frames now, and leave the rest until it is asked for."""
    sample = design.sample
    readings = find_readings(design.spec, sample.rule[: sample.n_labeled], design.blocks)
    names = {"outcome": design.outcome, "treatment": design.treatment, "arms": design.arms}
    shared = names | {"positivity": design.positivity}
    return Deferred(partial(_score, analysis, readings, budget.share if budget else None, **shared))


def _score(
    analysis: LinearAnalysis, readings: Sequence[FittedReading], budget: float | None, **names: Any
) -> PointScore:
    sample, items = analysis.cross_fit.sample, []
    ranges = np.empty((sample.n_rows, len(readings)), np.int16, order="F")
    for at, each in enumerate(readings):
        values, levels = each.values(sample.rule), each.reading.levels
        flag = not levels and set(np.unique(values[~np.isnan(values)])) == {0, 1}
        cuts = np.arange(1.0, len(levels)) if levels else round_cuts(values)
        items.append((replace(each.reading, levels=("0", "1")) if flag else each.reading, cuts))
        ranges[:, at] = range_of(values, cuts)
    columns = [each.columns for each in readings]
    x, training = sample.rule.clip(*fences(sample.rule)), analysis.cross_fit.training
    rounding = Rounding(x, ranges, columns, sample.weights, budget or 1.0, training)
    final = rounding(analysis.final)
    refitted, treats = [*map(rounding, analysis.refitted)], final.predict(ranges)
    held_out = hold_out(analysis.cross_fit, cast(Floats, ranges), final, refitted, bool(budget))
    scored = zip(items, final.points, strict=True)
    return PointScore(
        **names,
        items=tuple(_item(*item, points) for item, points in scored if points.any()),
        cutoff=final.cutoff,
        budget=budget,
        share=float(np.average(treats, weights=sample.weights)),
        agreement=float(
            np.average(treats == analysis.final.predict(sample.rule), 0, sample.weights)
        ),
        values=estimate_values(held_out),
        unrounded=float(analysis.values().value[0]),
    )


def _item(reading: Reading, cuts: Floats, points: Ints) -> Item:
    """Join the neighbouring ranges of a number that earn the same points."""
    points, gap = np.split(points, [len(cuts) + 1])
    kept = (np.diff(points) != 0) | bool(reading.levels)
    missing = int(gap[0]) if len(gap) else None
    return Item(reading, cuts[kept], points[np.r_[True, kept]], missing)
