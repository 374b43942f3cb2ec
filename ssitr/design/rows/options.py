"""The options that give a number for each arm: known propensities and costs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.design.frames.levels import Level, counted, listing
from ssitr.design.frames.table import Rows
from ssitr.design.rows.arms import find_arm
from ssitr.errors import SsitrError
from ssitr.options import is_number

ROUNDING = 0.021


def propensity_columns(propensity: Any) -> list[str]:
    """Return the columns that `propensity` names."""
    given = (
        dict(propensity).values() if isinstance(propensity, Mapping | pd.Series) else [propensity]
    )
    return [value for value in given if isinstance(value, str)]


def read_propensity(propensity: Any, arms: Sequence[Level], labeled: Rows) -> Floats | None:
    """Return each arm's probability in each labeled row, summing to 1."""
    if propensity is None:
        return None
    given = _by_arm(propensity, arms, "propensity", "a probability or a column name")
    columns = {at: _probabilities(value, labeled) for at, value in given.items()}
    if len(arms) == 2 and len(columns) == 1:
        ((at, column),) = columns.items()
        columns[1 - at] = 1 - column
    if absent := [arm for at, arm in enumerate(arms) if at not in columns]:
        raise SsitrError(f"`propensity` lacks the arm {listing(absent)}. Give one for every arm.")
    matrix = np.column_stack([columns[at] for at in range(len(arms))])
    total = matrix.sum(axis=1, keepdims=True)
    if len(wrong := total[np.abs(total - 1) > ROUNDING]):
        raise SsitrError(
            f"The arms' propensities sum to {wrong[0]:.4g}, not 1, in {counted(len(wrong), 'row')}."
            " If the data hold only some of a trial's arms, divide each by that sum."
        )
    return np.asarray(matrix / total)


def read_cost(cost: Any, arms: Sequence[Level]) -> Floats:
    """Return each arm's price, which is 0 unless given."""
    prices = np.zeros(len(arms))
    for at, price in ({} if cost is None else _by_arm(cost, arms, "cost", "a price")).items():
        if not is_number(price) or not np.isfinite(price):
            raise SsitrError(
                f"`cost` must be a finite number in the outcome's units, or a mapping from arms "
                f"to such numbers, not {listing([price])}."
            )
        prices[at] = price
    return prices


def _by_arm(option: Any, arms: Sequence[Level], name: str, what: str) -> dict[int, Any]:
    if isinstance(option, Mapping | pd.Series):
        if len(option) > len(arms) and isinstance(option, pd.Series):
            raise SsitrError(
                f"`{name}` has {len(option):,} values for {len(arms)} arms. A Series must be "
                f"indexed by arm, and give each {what}."
            )
        given = {find_arm(arm, arms, name): value for arm, value in option.items()}
        if len(given) < len(option):
            raise SsitrError(f"`{name}` names an arm twice. Give each arm once.")
        return given
    if len(arms) > 2:
        raise SsitrError(
            f"With {len(arms)} arms, `{name}` must map each arm to {what}, as in "
            f"{{{arms[0]!r}: ..., {arms[1]!r}: ..., ...}}."
        )
    return {1: option}


def _probabilities(value: Any, labeled: Rows) -> Floats:
    if not isinstance(value, str) and not is_number(value):
        raise SsitrError(
            "`propensity` must be a probability, a column name, or a mapping from arms to those, "
            f"not a {type(value).__name__}. Put values for each row in a column, and name it."
        )
    values = (
        labeled.numbers(value) if isinstance(value, str) else np.full(len(labeled), value, float)
    )
    if len(wrong := values[~((values > 0) & (values < 1))]):
        found = "missing" if np.isnan(wrong[0]) else f"{wrong[0]:g}"
        where = f" in {counted(len(wrong), 'labeled row')} of {value!r}" * isinstance(value, str)
        raise SsitrError(
            f"A propensity must lie strictly between 0 and 1, but it is {found}{where}. Give "
            "probabilities, not percentages, and drop rows that could receive only one arm."
        )
    return values
