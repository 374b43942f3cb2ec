"""Sorting rows into labeled, unlabeled and dropped, once and by position."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools
from ssitr.design.formula.expressions import variables
from ssitr.design.formula.roles import Roles
from ssitr.design.frames.levels import counted, listing
from ssitr.design.frames.table import Rows, Table
from ssitr.design.rows.account import RowAccount
from ssitr.design.rows.sampling import missing_cluster
from ssitr.errors import SsitrError


@dataclass(frozen=True)
class Selection:
    """The usable rows: the labeled block first, then any blocks of unlabeled rows."""

    blocks: tuple[Rows, ...]
    account: RowAccount


def select_rows(
    roles: Roles, data: Table, pool: Table | None, weights: str | None, cluster: str | None
) -> Selection:
    """Drop the rows that lack what their kind of row needs, and account for them."""
    outcome = variables(roles.outcome[1])
    labeled = data.complete(outcome)
    if not labeled.any():
        raise SsitrError(
            f"None of the {counted(len(data), 'row')} of `data` has the outcome "
            f"{roles.outcome[0]!r}. Pass rows that have one as `data`, and others as `unlabeled`."
        )
    missing: Counter[str] = Counter()
    blocks, zero_weight = [], 0
    for table in [data] if pool is None else [data, pool]:
        keep = np.ones(len(table), dtype=bool)
        for name, lacking in _gaps(roles, table, labeled if table is data else None, weights):
            missing[name] += int(lacking.sum())
            keep &= ~lacking
        if cluster is not None and (table is data or cluster in table.names):
            lacking = missing_cluster(table, cluster)
            missing[cluster] += int(np.sum(lacking & keep))
            keep &= ~lacking
        if weights is not None and weights in table.names:
            zero = Rows(table, np.arange(len(table))).numbers(weights) == 0
            zero_weight += int(zero.sum())
            keep &= ~zero
        masks = [keep & labeled, keep & ~labeled] if table is data else [keep]
        blocks += [Rows(table, np.flatnonzero(mask)) for mask in masks]
    given, used = len(data) + len(pool or ()), sum(map(len, blocks))
    counts = given, len(blocks[0]), used - len(blocks[0]), given - used
    account = RowAccount(*counts, dict(+missing), zero_weight, _ignored_outcomes(pool, outcome))
    if not account.labeled:
        raise SsitrError(
            f"No labeled row is left. {account.describe()} Leave out the columns that are "
            "mostly missing, or impute them."
        )
    return Selection(tuple(rows for rows in blocks if len(rows)), account)


def having(rows: Rows, names: list[str]) -> Bools:
    """Mark the rows that have all of these columns; their frame may lack a column altogether."""
    if not set(names) <= set(rows.table.names):
        return np.zeros(len(rows), dtype=bool)
    return rows.table.complete(names)[rows.positions]


def _gaps(
    roles: Roles, table: Table, labeled: Bools | None, weights: str | None
) -> Iterator[tuple[str, Bools]]:
    """Yield each column with the rows that must be dropped for lacking it."""
    always = roles.rule.variables
    if weights is not None and (labeled is not None or weights in table.names):
        always.append(weights)
    for name in dict.fromkeys(always):
        yield name, table.missing(name)
    if labeled is not None:
        for name in dict.fromkeys([*variables(roles.treatment[1]), *roles.confounders]):
            if name not in always:
                yield name, table.missing(name) & labeled


def _ignored_outcomes(pool: Table | None, outcome: list[str]) -> tuple[str, ...]:
    if pool is None or not set(outcome) <= set(pool.names):
        return ()
    count = int(np.all([pool.series(name).notna() for name in outcome], axis=0).sum())
    note = f"The outcome {listing(outcome)} in {counted(count, 'row')} of `unlabeled` was not used."
    return (note,) if count else ()
