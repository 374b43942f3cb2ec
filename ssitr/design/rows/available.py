"""The `available` option: who could get each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Ints
from ssitr.design.formula.algebra import FormulaTerms, parse_variable
from ssitr.design.formula.evaluation import gaps
from ssitr.design.formula.expressions import Call, variables
from ssitr.design.formula.roles import Roles, Variable
from ssitr.design.frames.levels import Level
from ssitr.design.frames.table import Rows
from ssitr.design.matrix.factors import Factor, filled, learn_factor
from ssitr.design.matrix.matrices import stack
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.matrix.storage import Product
from ssitr.design.positivity import Exclusion, Positivity
from ssitr.design.rows.arms import find_arm
from ssitr.errors import SsitrError, counted, listing

_FORM = 'Map each restricted arm to a condition, as in {"C": "age < 75"}.'


def parse_conditions(option: Any) -> dict[Any, Variable]:
    """Return each named arm's condition."""
    if option is None:
        return {}
    if not isinstance(option, Mapping) or not all(isinstance(c, str) for c in option.values()):
        raise SsitrError(f"`available` cannot be read. {_FORM}")
    conditions = {arm: Variable(*parse_variable(text)) for arm, text in option.items()}
    for name, node in conditions.values():
        if not variables(node):
            raise SsitrError(f"The condition {name!r} of `available` names no column. {_FORM}")
    return conditions


def adjusted_for(roles: Roles, conditions: Mapping[Any, Variable]) -> Roles:
    """Add each condition on further columns to the confounders, since it bears on the arm."""
    known, added = {*roles.rule.variables, *roles.adjust.variables}, {}
    for name, node in conditions.values():
        if later := [each for each in variables(node) if each in roles.after_treatment]:
            raise SsitrError(
                f"`available` reads {listing(later)}, which is the treatment or is measured after "
                "it. Use variables that are known before treatment."
            )
        if not known.issuperset(variables(node)):
            added[name] = Call("I", (node,))
    products = (*roles.adjust.products, *((name,) for name in added))
    terms = FormulaTerms(products, (*roles.adjust.expressions, *added.items()))
    return replace(roles, adjust=terms)


def read_available(
    conditions: Mapping[Any, Variable],
    arms: Sequence[Level],
    codes: Ints,
    blocks: Sequence[Rows],
    notes: list[str],
) -> tuple[Positivity, Bools] | tuple[None, None]:
    """Return the stated exclusions, and the arms that they leave each row."""
    if not conditions:
        return None, None
    named = [find_arm(arm, arms, "available") for arm in conditions]
    factors = tuple(
        _condition(each, codes == arm, blocks, notes)
        for arm, each in zip(named, conditions.values(), strict=True)
    )
    unique = {factor.name: factor for factor in factors}
    products = tuple(Product(name, ((at, 0),)) for at, name in enumerate(unique))
    spec = RuleSpec(tuple(unique.values()), products)
    values = stack(spec, blocks).T
    exclusions = []
    for arm, factor in zip(named, factors, strict=True):
        met = values[column := spec.columns.index(factor.name)]
        if not np.isin(met, (0, 1)).all():
            raise SsitrError(f"{factor.name!r} in `available` is not true or false. {_FORM}")
        if wrong := int(np.sum((met == 0) & (codes == arm))):
            raise SsitrError(
                f"`available` gives the arm {arms[arm]!r} only where {factor.name}, but "
                f"{counted(wrong, 'other row')} received it. Correct the condition, or drop them."
            )
        others = np.bincount(codes[(met == 0) & (codes >= 0)], minlength=len(arms))
        instead = int(others.argmax()) if others.any() else int(arm == 0)
        exclusions.append(Exclusion(column, False, 1.0, arm, instead, stated=True))
    stated = Positivity(spec, tuple(exclusions), by_contrast=True)
    allowed = stated.allowed(values, len(arms))
    if none := int(np.sum(~allowed.any(axis=1))):
        raise SsitrError(
            f"`available` leaves no arm for {counted(none, 'row')}. Correct it, or drop those rows."
        )
    return stated, allowed


def _condition(
    condition: Variable, received: Bools, blocks: Sequence[Rows], notes: list[str]
) -> Factor:
    """Learn a condition. Where a gap hides it, it holds if any such row `received` the arm."""
    factor = learn_factor(condition.name, Call("I", (condition.expression,)), blocks)
    if factor.levels or factor.width > 1:
        raise SsitrError(f"{factor.name!r} in `available` is not true or false. {_FORM}")
    if factor.filling is None:
        return factor
    bare = factor.filling[0]
    hidden = np.concatenate([gaps(bare, rows) for rows in blocks])
    holds = bool((hidden & received).any())
    notes.append(
        f"A gap hides whether {factor.name} in {counted(int(hidden.sum()), 'row')}. "
        + ("Some of them had the arm, so it is" if holds else "None had the arm, so it is not")
        + " taken to be available there."
    )
    return replace(factor, expression=filled(bare, (float(holds),)))
