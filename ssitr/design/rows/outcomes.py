"""The outcome of the labeled rows, and its censoring."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.censoring import Censoring
from ssitr.design.formula.expressions import Call, variables
from ssitr.design.formula.roles import Roles, Variable
from ssitr.design.frames.levels import Level, plain
from ssitr.design.frames.table import Rows
from ssitr.design.matrix.factors import learn_factor, out_of_range, undefined_error
from ssitr.errors import SsitrError, counted, listing
from ssitr.options import is_number, one_of


def read_outcome(outcome: Variable, labeled: Rows) -> Floats:
    """Return one finite number for each labeled row."""
    factor = learn_factor(outcome.name, Call("I", (outcome.expression,)), [labeled])
    if factor.width != 1:
        raise SsitrError(f"The outcome {outcome.name!r} has {factor.width} columns. Use one.")
    values: Floats = factor.values(labeled)[0].copy()
    if out_of_range(values).any():
        raise undefined_error(outcome.name, labeled[out_of_range(values)])
    return values


def read_censoring(
    roles: Roles, labeled: Rows, horizon: Any, estimand: Any, cause: Any
) -> Censoring | None:
    """Return the events of a ``Surv`` outcome with what is to be estimated, or else None."""
    estimand = one_of(estimand or "rmst", "estimand", ("rmst", "survival"))
    if roles.event is None:
        if horizon is not None or estimand != "rmst":
            raise SsitrError(
                f"`horizon` and `estimand` belong to a censored outcome, and {roles.response!r} is "
                'not one. Write it as in "Surv(days, died) ~ arm | age", or remove them.'
            )
        return None
    if not is_number(horizon) or not 0 < horizon < np.inf:
        median, longest = np.quantile(read_outcome(roles.outcome, labeled), [0.5, 1])
        raise SsitrError(
            f"{roles.response} needs `horizon`, the positive time up to which survival is "
            f"measured, in the same units. The median time is {median:g} and the longest "
            f"{longest:g}: choose one to which many patients were followed."
        )
    return Censoring(_read_events(roles.event, labeled), float(horizon), estimand)


def check_follow_up(
    name: str, times: Floats, censoring: Censoring, arm: Ints, arms: Sequence[Level]
) -> None:
    """Refuse a negative time, and a horizon to which an arm's survival is unknown."""
    if negative := int((times < 0).sum()):
        raise SsitrError(
            f"The time of {name} is negative in {counted(negative, 'row')}, down to "
            f"{times.min():g}. Count it from the start of treatment, and correct or drop those."
        )
    members = [arm == code for code in range(len(arms))]
    ends = [times[rows].max() for rows in members]
    other_units = censoring.horizon > 2 * max(ends) and not censoring.event.all()
    for at in np.argsort(ends):
        rows = members[at]
        if other_units or censoring.ends_early(times, rows):
            raise SsitrError(
                f"`horizon` is {censoring.horizon:g}, but follow-up in the arm {arms[at]!r} ends "
                f"at {ends[at]:g}, so survival beyond that is unknown. Give a horizon of at most "
                f"{plain(min(ends))}, in the units of the times."
            )


def _read_events(event: Variable, labeled: Rows) -> Bools:
    """Read 0 and 1, or 1 and 2 as R does; the higher code is the event."""
    status, column = read_outcome(event, labeled), variables(event.expression)[0]
    codes = np.unique(status)
    if not (set(codes) <= {0, 1} or set(codes) <= {1, 2}):
        raise SsitrError(
            f"The event of {event.name} holds {listing(map(plain, codes[:4]))}"
            f"{' and more' * (len(codes) > 4)}. The time comes first; code the event as 0/1 or "
            f"1/2, or say which value it is, as in {column} == {plain(codes[-1])}."
        )
    if codes[-1] == 0:
        raise SsitrError(
            f"No row of {event.name} has the event, so the arms cannot be compared. Check that "
            f"{column!r} is 1 for an event and 0 for a censored time."
        )
    return np.asarray(status == codes[-1])
