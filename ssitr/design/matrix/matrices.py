"""The columns of the rule, the confounders and the surrogates."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.design.formula.algebra import FormulaTerms
from ssitr.design.frames.table import Rows
from ssitr.design.limits import check_memory
from ssitr.design.matrix.aliasing import find_aliased
from ssitr.design.matrix.coding import learn_factors, treatment_coding
from ssitr.design.matrix.factors import Factor
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.selection import recorded
from ssitr.errors import SsitrError, counted, listing


class RuleColumns(NamedTuple):
    """A rule's spec, the positions of its aliased columns, and the term of each column."""

    spec: RuleSpec
    aliased: tuple[int, ...]
    term_of: tuple[int, ...]


def stack(spec: RuleSpec, blocks: Sequence[Rows], usable: Sequence[Bools] | None = None) -> Floats:
    """Return the columns of all blocks, with NaN in the rows that are not `usable`."""
    shape = sum(map(len, blocks)), len(spec.products)
    check_memory(*shape)
    matrix, start = np.empty(shape), 0
    for at, rows in enumerate(blocks if spec.products else ()):
        out = matrix[start : start + len(rows)]
        if usable is None or usable[at].all():
            spec.fill(rows, out)
        else:
            out[:] = np.nan
            if usable[at].any():
                out[usable[at]] = stack(spec, [rows[usable[at]]])
        start += len(rows)
    return matrix


def rule_columns(
    terms: FormulaTerms, blocks: Sequence[Rows], linear: bool, notes: list[str]
) -> RuleColumns:
    """Learn the rule's columns. An aliased one stays if `linear`, and else is dropped."""
    intercept = terms.intercept or not linear
    spec, term_of = treatment_coding(terms, learn_factors(terms, blocks), intercept)
    if not spec.products:
        raise SsitrError("The rule has no columns. Add a covariate.")
    for factor in spec.factors:
        if levels := _unlabeled_levels(factor, blocks[0]):
            notes.append(
                f"Only unlabeled rows have the level {levels} of {factor.name!r}, so no outcome "
                "shows what is best there."
            )
    if len(spec.products) > len(blocks[0]):
        sizes = f"{len(spec.products):,} columns for {counted(len(blocks[0]), 'labeled row')}"
        notes.append(f"There are {sizes}, so the data alone determine no coefficient.")
    if aliased := find_aliased(stack(spec, blocks[:1]), intercept):
        finding = "Aliased in the labeled rows" if linear else "Left out of the fitted models"
        notes.append(f"{finding}: {_explain(aliased, spec.columns)}.")
    if not linear:
        spec, aliased = _without(spec, aliased), {}
    involved = {*aliased, *(at for others in aliased.values() for at in others)}
    return RuleColumns(spec, tuple(sorted(involved)), tuple(term_of[name] for name in spec.columns))


def model_columns(terms: FormulaTerms, blocks: Sequence[Rows]) -> RuleSpec:
    """Learn columns that only the nuisance models use, with no constant."""
    factors = learn_factors(terms, [rows for rows in blocks if len(rows)])
    return _without(treatment_coding(terms, factors, intercept=True)[0], {0})


def confounder_columns(
    terms: FormulaTerms, rule: RuleSpec, blocks: Sequence[Rows], notes: list[str]
) -> tuple[RuleSpec, Floats]:
    """Return the confounders that add to the `rule`, and their values, NaN in rows without them."""
    if not terms.products:
        return RuleSpec((), ()), np.empty((sum(map(len, blocks)), 0))
    usable = [recorded(terms, rows, blocks[0]) for rows in blocks]
    spec = model_columns(terms, [rows[mask] for rows, mask in zip(blocks, usable, strict=True)])
    spec = _reduced(spec, rule, blocks[0], notes)
    if lacking := sum(int(np.sum(~mask)) for mask in usable):
        notes.append(f"The `adjust` columns are incomplete in {counted(lacking, 'unlabeled row')}.")
    return spec, stack(spec, blocks, usable)


def _reduced(spec: RuleSpec, rule: RuleSpec, labeled: Rows, notes: list[str]) -> RuleSpec:
    """Drop the columns that a constant, the rule's and earlier columns determine."""
    spec = _without(spec, {at for at, name in enumerate(spec.columns) if name in rule.columns})
    if not spec.products:
        return spec
    matrix = np.hstack([np.ones((len(labeled), 1)), stack(rule, [labeled]), stack(spec, [labeled])])
    first = 1 + len(rule.products)
    aliased = {at: others for at, others in find_aliased(matrix, True).items() if at >= first}
    if aliased:
        names = ("Intercept", *rule.columns, *spec.columns)
        notes.append(f"Not adjusted for separately: {_explain(aliased, names)}.")
    return _without(spec, {at - first for at in aliased})


def _unlabeled_levels(factor: Factor, labeled: Rows) -> str:
    if factor.levels is None:
        return ""
    counts = np.bincount(factor.values(labeled), minlength=len(factor.levels))
    return listing(factor.levels[at] for at in np.flatnonzero(counts == 0))


def _explain(aliased: dict[int, list[int]], names: Sequence[str], most: int = 10) -> str:
    findings = [
        f"{names[at]!r} is "
        + (f"collinear with {listing((names[k] for k in others), 4)}" if others else "constant")
        for at, others in aliased.items()
    ]
    more = [f"and {len(findings) - most:,} more are aliased"] if len(findings) > most else []
    return "; ".join(findings[:most] + more)


def _without(spec: RuleSpec, dropped: Container[int]) -> RuleSpec:
    return spec.select([at for at in range(len(spec.products)) if at not in dropped])
