"""One variable of a formula, with the levels and constants that it learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.formula.evaluation import FILL, computing, evaluate, gaps, learn
from ssitr.design.formula.expressions import Call, Column, Constant, Node, variables
from ssitr.design.frames.levels import Coded, Level, categorize, locate, merge_levels
from ssitr.design.frames.table import Rows, as_numbers
from ssitr.design.frames.text import check_category, check_not_values, check_spelling
from ssitr.design.limits import MAX_MAGNITUDE
from ssitr.errors import SsitrError, counted, listing

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Factor:
    """A category if it has `levels`, and otherwise `width` columns of numbers."""

    name: str
    expression: Node
    levels: tuple[Level, ...] | None = None
    width: int = 1

    @property
    def filling(self) -> tuple[Node, tuple[float, ...]] | None:
        """Of numbers in which the fit saw gaps, the bare expression and what fills its columns."""
        match self.expression:
            case Call(function, (bare,), {"value": Constant(tuple(value))}) if function == FILL:
                return bare, value
        return None

    @property
    def marks_gaps(self) -> bool:
        """Whether it is the indicator that a value is missing."""
        return isinstance(self.expression, Call) and self.expression.function == "is.na"

    def values(self, rows: Rows, strict: bool = True) -> Any:
        """Return level codes, or numbers of shape (width, rows); an unfilled gap is -1 or NaN.

        A level that the fit never saw is refused if `strict`, and else counts as a gap.
        """
        with computing(self.name):
            values = evaluate(self.expression, rows)
            if self.levels is None:
                return as_numbers(values).reshape(self.width, len(rows))
            coded = categorize(values, self.name)
        codes = coded.recode(self.levels)
        if strict and (codes < 0).any():
            self._check_levels(coded, codes, rows)
        return codes

    def _check_levels(self, coded: Coded, codes: Ints, rows: Rows) -> None:
        if (undefined := (coded.codes < 0) & ~rows.lacking(variables(self.expression))).any():
            raise undefined_error(self.name, rows[undefined])
        if (coded.codes[codes < 0] < 0).all():
            return
        used, levels = coded.used(), self.levels or ()
        unseen = [level for level, at in zip(used, locate(used, levels), strict=True) if at < 0]
        raise SsitrError(
            f"{self.name!r} has the level {listing(unseen)} in `{rows.table.name}`, which the fit "
            f"never saw. Recode it as one of {listing(levels)}, or make it missing."
        )


def out_of_range(values: Floats) -> Bools:
    """Mark the values that are NaN, infinite or too large to compute with."""
    return ~(np.abs(values) < MAX_MAGNITUDE)


def undefined_error(term: str, rows: Rows) -> SsitrError:
    """Return the error for a term that has no finite value in these rows."""
    return SsitrError(
        f"{term!r} is huge, infinite or undefined in {counted(len(rows), 'row')} of "
        f"`{rows.table.name}`, first at position {rows.positions[0]}. Correct those values, make "
        "them missing, or choose a transform that covers them, such as log1p(x) for log(x)."
    )


def learn_factor(name: str, expression: Node, blocks: Sequence[Rows]) -> Factor:
    """Learn a variable from blocks of rows, of which the first is labeled.

    Where it has gaps, a category gains a level, and numbers are filled with their mean.
    """
    with computing(name):
        expression = learn(expression, blocks)
        absent = [gaps(expression, rows) for rows in blocks]
    if not any(mask.any() for mask in absent):
        return _learn_complete(name, expression, blocks)
    if absent[0].all():
        raise SsitrError(
            f"{name!r} is missing in every labeled row. Leave it out, or check how it was read."
        )
    present = [rows[~mask] for rows, mask in zip(blocks, absent, strict=True) if not mask.all()]
    factor = _learn_complete(name, expression, present)
    if factor.levels:
        levels = tuple(dict.fromkeys([*factor.levels, MISSING_LEVEL]))
        return Factor(name, filled(factor.expression, MISSING_LEVEL), levels)
    return replace(factor, expression=filled(expression, _means(factor, present)))


def filled(expression: Node, value: str | tuple[float, ...]) -> Call:
    """Return the expression that has `value` where this one has gaps."""
    return Call(FILL, (expression,), {"value": Constant(value)})


def _means(factor: Factor, blocks: Sequence[Rows]) -> tuple[float, ...]:
    total = np.zeros(factor.width)
    for rows in blocks:
        values = factor.values(rows)
        if (undefined := np.asarray(out_of_range(values).any(axis=0))).any():
            raise undefined_error(factor.name, rows[undefined])
        total += values.sum(axis=1)
    return tuple((total / sum(map(len, blocks))).tolist())


def _learn_complete(name: str, expression: Node, blocks: Sequence[Rows]) -> Factor:
    with computing(name):
        heads = [evaluate(expression, rows[:1]) for rows in blocks]
        if not any(isinstance(head, Coded) for head in heads):
            return Factor(name, expression, width=np.size(as_numbers(heads[0])))
        if isinstance(expression, Column):
            _check_same_kind(expression.name, heads, blocks)
        parts = [categorize(evaluate(expression, rows), name) for rows in blocks]
        levels = merge_levels(parts)
        if isinstance(expression, Column):
            check_category(name, levels, parts[0].declared, len(blocks[0]))
        check_spelling(name, levels)
    expression, levels = apply_level_order(name, expression, levels)
    return Factor(name, expression, levels)


def apply_level_order(
    name: str, expression: Node, levels: tuple[Level, ...]
) -> tuple[Node, tuple[Level, ...]]:
    """Move the levels that C() names to the front, and return C() without them."""
    match expression:
        case Call("C", arguments, {"first": Constant(first)}):
            named = first if isinstance(first, tuple) else (first,)
            positions = [at for at in locate(named, levels) if at >= 0]
            if not positions or (isinstance(first, tuple) and len(set(positions)) < len(levels)):
                raise SsitrError(
                    f"{name!r} names {listing(named)}, but the levels of "
                    f"{listing(variables(expression))} are {listing(levels)}. Name one of them "
                    "with ref=, or all of them with levels=."
                )
            order = dict.fromkeys([*positions, *range(len(levels))])
            return Call("C", arguments), tuple(levels[at] for at in order)
    return expression, levels


def _check_same_kind(name: str, heads: Sequence[Any], blocks: Sequence[Rows]) -> None:
    """Refuse a column that is numbers in one frame and text in another."""
    text = [at for at, head in enumerate(heads) if isinstance(head, Coded)]
    if len(text) < len(heads) and not (text[0] == 0 and heads[0].declared):
        column = heads[text[0]]
        check_not_values(name, column.levels, column.declared)
        raise SsitrError(
            f"{name!r} holds text or categories, such as {listing(column.levels[:3])}, in "
            f"`{blocks[text[0]].table.name}`, but numbers in the other frame. Code both alike."
        )
