"""The matrices of the rule and the confounders, without aliased columns."""

from collections.abc import Sequence

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.formula.algebra import Terms
from ssitr.design.frames.levels import counted, listing
from ssitr.design.frames.table import Rows
from ssitr.design.limits import check_memory
from ssitr.design.matrix.aliasing import find_aliased
from ssitr.design.matrix.coding import learn_factors, treatment_coding
from ssitr.design.matrix.factors import Factor
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.selection import having
from ssitr.errors import SsitrError


def stack(spec: RuleSpec, blocks: Sequence[Rows], complete: bool = True) -> Floats:
    """Return the columns of all blocks; unless they are `complete`, some rows may be NaN."""
    shape = sum(map(len, blocks)), len(spec.products)
    check_memory(*shape)
    matrix, start = np.empty(shape), 0
    for rows in blocks if spec.products else ():
        out = matrix[start : start + len(rows)]
        if set(spec.variables) <= set(rows.table.names):
            spec.fill(rows, out, complete=complete)
        else:
            out[:] = np.nan
        start += len(rows)
    return matrix


def rule_spec(terms: Terms, blocks: Sequence[Rows], linear: bool, notes: list[str]) -> RuleSpec:
    """Learn the rule's columns. An aliased one is an error if `linear`, and else is dropped."""
    intercept = terms.intercept or not linear
    spec = treatment_coding(terms, learn_factors(terms, blocks), intercept)
    if not spec.products:
        raise SsitrError("The rule has no columns. Add a covariate.")
    for factor in spec.factors:
        if levels := _unlabeled_levels(factor, blocks[0]):
            finding = f"Only unlabeled rows have the level {levels} of {factor.name!r}"
            if linear:
                raise SsitrError(
                    f"{finding}, so no outcome shows what is best there. Merge it with another "
                    "level, or drop those rows."
                )
            notes.append(f"{finding}, so no outcome shows what is best there.")
    if linear:
        _check_enough_rows(len(spec.products), len(blocks[0]), "The rule has")
    aliased = find_aliased(stack(spec, blocks[:1]), intercept)
    if aliased and linear:
        raise SsitrError(
            f"In the labeled rows, {_explain(aliased, spec.columns)}. The rule's coefficients "
            "would be arbitrary: remove such a term from the formula."
        )
    if aliased:
        notes.append(f"Left out of the fitted models: {_explain(aliased, spec.columns)}.")
    return _without(spec, aliased)


def confounder_spec(terms: Terms, blocks: Sequence[Rows]) -> RuleSpec:
    """Learn columns with no constant, from the rows that have all of their variables."""
    usable = [rows[having(rows, terms.variables)] for rows in blocks] if terms.products else []
    factors = learn_factors(terms, [rows for rows in usable if len(rows)])
    return _without(treatment_coding(terms, factors, intercept=True), {0: []})


def reduce_confounders(
    spec: RuleSpec, rule: RuleSpec, labeled: Rows, linear: bool, notes: list[str]
) -> RuleSpec:
    """Drop the columns that a constant, the rule's and earlier columns determine."""
    spec = _without(spec, {at: [] for at, name in enumerate(spec.columns) if name in rule.columns})
    if not spec.products:
        return spec
    if linear:
        count = len(rule.products) + len(spec.products)
        _check_enough_rows(count, len(labeled), "The rule and `adjust` have")
    matrix = np.hstack([np.ones((len(labeled), 1)), stack(rule, [labeled]), stack(spec, [labeled])])
    first = 1 + len(rule.products)
    aliased = {at: others for at, others in find_aliased(matrix, True).items() if at >= first}
    if aliased:
        names = ("Intercept", *rule.columns, *spec.columns)
        notes.append(f"Not adjusted for separately: {_explain(aliased, names)}.")
    return _without(spec, {at - first: [] for at in aliased})


def _unlabeled_levels(factor: Factor, labeled: Rows) -> str:
    if factor.levels is None:
        return ""
    counts = np.bincount(factor.values(labeled), minlength=len(factor.levels))
    return listing(factor.levels[at] for at in np.flatnonzero(counts == 0))


def _check_enough_rows(columns: int, rows: int, subject: str) -> None:
    if columns > rows:
        raise SsitrError(
            f"{subject} {columns:,} columns for {counted(rows, 'labeled row')}, so some are "
            "aliased with the others. Use fewer terms or levels."
        )


def _explain(aliased: dict[int, list[int]], names: Sequence[str], most: int = 10) -> str:
    findings = [
        f"{names[at]!r} is "
        + (f"collinear with {listing((names[k] for k in others), 4)}" if others else "constant")
        for at, others in aliased.items()
    ]
    more = [f"and {len(findings) - most:,} more are aliased"] if len(findings) > most else []
    return "; ".join(findings[:most] + more)


def _without(spec: RuleSpec, dropped: dict[int, list[int]]) -> RuleSpec:
    return spec.select([at for at in range(len(spec.products)) if at not in dropped])
