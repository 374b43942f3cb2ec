"""From a formula and frames to a frozen design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.design.formula.expressions import Call
from ssitr.design.formula.roles import Roles, parse_roles
from ssitr.design.frames.levels import Level, counted
from ssitr.design.frames.table import Rows, Table
from ssitr.design.limits import check_memory
from ssitr.design.matrix.coding import split_coding
from ssitr.design.matrix.factors import learn_factor, out_of_range, undefined_error
from ssitr.design.matrix.matrices import confounder_spec, reduce_confounders, rule_spec, stack
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.account import RowAccount
from ssitr.design.rows.arms import lost_arms, read_arms
from ssitr.design.rows.options import propensity_columns, read_cost, read_propensity
from ssitr.design.rows.sampling import read_clusters, read_weights
from ssitr.design.rows.selection import select_rows
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError

Kind: TypeAlias = Literal["linear", "fusion", "tree"]


@dataclass(frozen=True, eq=False)
class Design:
    """An analysis as arrays, with their labels and an account of the rows.

    Attributes
    ----------
    sample : Sample
        The labeled rows, the unlabeled rows of `data`, and those of `unlabeled`, each in order.
    spec : RuleSpec
        The columns that the rule uses: `splits` for a tree, and otherwise ``sample.rule``.
    model_spec : RuleSpec
        The columns of ``sample.rule``.
    arms : tuple
        The treatment's levels, by code. Of two, the second is the treated one.
    formula, outcome, treatment : str
        As the user wrote them.
    adjust_columns : tuple of str
        The columns of ``sample.adjust``.
    account : RowAccount
        What became of each row.
    blocks : tuple of Rows
        The frames' rows, in the order of `sample`.
    labeled_index : Index
        The labeled rows' index in `data`.
    splits : ndarray of shape (rows, len(spec.columns)), or None
        What a tree splits on.
    balance : ndarray of shape (rows, len(balance_columns)), or None
        What fusion and trees calibrate, with no constant. A column is NaN in the unlabeled rows
        that lack it, which happens only to variables outside the rule.
    balance_columns : tuple of str
        The columns of `balance`.
    """

    sample: Sample
    spec: RuleSpec
    model_spec: RuleSpec
    arms: tuple[Level, ...]
    formula: str
    outcome: str
    treatment: str
    adjust_columns: tuple[str, ...]
    account: RowAccount
    blocks: tuple[Rows, ...]
    labeled_index: pd.Index
    splits: Floats | None = None
    balance: Floats | None = None
    balance_columns: tuple[str, ...] = ()


def build_design(
    formula: str,
    data: Any,
    *,
    unlabeled: Any = None,
    adjust: str | Sequence[str] | None = None,
    propensity: Any = None,
    weights: str | None = None,
    cluster: str | None = None,
    cost: Any = None,
    treated: Any = None,
    maximize: bool = True,
    kind: Kind = "linear",
    balance: str | Sequence[str] | None = None,
) -> Design:
    """Check the inputs of an analysis and turn them into arrays.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``.
    data, unlabeled : DataFrame
        The study's rows, and further rows that have no outcome.
    adjust, balance : str or list of str, optional
        Terms or column names: the confounders, and what to calibrate (by default, everything).
    propensity : float, str or mapping, optional
        The treated arm's probability or its column, or a mapping from arms to either.
    weights, cluster : str, optional
        Column names.
    cost : float or mapping, optional
        The treated arm's price, or a mapping from arms to prices.
    treated : optional
        Which of two arms is the treatment; by default, the second.
    maximize : bool
        Whether a higher outcome is better.
    kind : {"linear", "fusion", "tree"}
        The analysis that the design is for.

    Examples
    --------
    >>> data = pd.DataFrame({"y": [1, 4, 2, 3, None], "a": [0, 1, 0, 1, 1], "x": [5, 6, 7, 9, 8]})
    >>> design = build_design("y ~ a | log(x)", data)
    >>> design.spec.columns, design.arms, design.account.unlabeled
    (('Intercept', 'log(x)'), (0, 1), 1)
    """
    _check_options(maximize, weights=weights, cluster=cluster)
    table = Table(data, "data")
    if not len(table):
        raise SsitrError("`data` has no rows. Check the file or the filter that it came from.")
    pool = None if unlabeled is None else Table(unlabeled, "unlabeled") or None
    reserved = [*propensity_columns(propensity), *filter(None, [weights, cluster])]
    roles = parse_roles(formula, adjust, balance, table, reserved)
    selection = select_rows(roles, table, pool, weights, cluster)
    blocks, notes, linear = selection.blocks, list(selection.account.notes), kind == "linear"

    outcome = _read_outcome(roles, blocks[0])
    arms, codes = read_arms(roles.treatment, blocks, treated, two_only=linear)
    notes += lost_arms(roles.treatment[1], table, arms) if selection.account.dropped else []
    prices, known = read_cost(cost, arms), read_propensity(propensity, arms, blocks[0])
    rule = rule_spec(roles.rule, blocks, linear, notes)
    spec = split_coding(roles.rule, rule.factors) if kind == "tree" else rule
    confounders = confounder_spec(roles.adjust, blocks)
    confounders = reduce_confounders(confounders, rule, blocks[0], linear, notes)
    width = len(rule.products) + len(confounders.products)
    check_memory(len(codes), width * (2 - linear) + len(spec.products) * (kind == "tree"))

    sample = Sample(
        weights=read_weights(weights, blocks, notes),
        cluster=read_clusters(cluster, blocks, notes),
        rule=stack(rule, blocks),
        intercept=roles.rule.intercept or not linear,
        adjust=_stack_confounders(confounders, blocks, notes),
        outcome=outcome,
        arm=codes,
        cost=prices,
        sign=1.0 if maximize else -1.0,
        propensity=known,
    )
    names = (*rule.columns[1:], *confounders.columns)
    balanced, names = (None, ()) if linear else _balance(roles, blocks, sample, names)
    return Design(
        sample=sample,
        spec=spec,
        model_spec=rule,
        arms=arms,
        formula=formula,
        outcome=roles.outcome[0],
        treatment=roles.treatment[0],
        adjust_columns=confounders.columns,
        account=replace(selection.account, notes=tuple(notes)),
        blocks=blocks,
        labeled_index=table.frame.index[blocks[0].positions],
        splits=stack(spec, blocks) if kind == "tree" else None,
        balance=balanced,
        balance_columns=names,
    )


def _check_options(maximize: Any, **columns: Any) -> None:
    if not isinstance(maximize, bool | np.bool_):
        raise SsitrError(f"`maximize` must be True or False, not {maximize!r}.")
    for option, name in columns.items():
        if name is not None and not isinstance(name, str):
            raise SsitrError(
                f"`{option}` must be a column's name, not a {type(name).__name__}. "
                "Add the values to the data as a column, and pass its name."
            )


def _read_outcome(roles: Roles, labeled: Rows) -> Floats:
    name, expression = roles.outcome
    factor = learn_factor(name, Call("I", (expression,)), [labeled])
    if factor.width != 1:
        raise SsitrError(f"The outcome {name!r} has {factor.width} columns. Use one.")
    outcome: Floats = factor.values(labeled)[0].copy()
    if out_of_range(outcome).any():
        raise undefined_error(name, labeled[out_of_range(outcome)])
    return outcome


def _stack_confounders(spec: RuleSpec, blocks: Sequence[Rows], notes: list[str]) -> Floats:
    matrix = stack(spec, blocks, complete=False)
    if lacking := int(np.isnan(matrix[:, :1]).sum()):
        notes.append(f"The `adjust` columns are incomplete in {counted(lacking, 'unlabeled row')}.")
    return matrix


def _balance(
    roles: Roles, blocks: Sequence[Rows], sample: Sample, names: tuple[str, ...]
) -> tuple[Floats, tuple[str, ...]]:
    if roles.balance is None:
        return np.hstack([sample.rule[:, 1:], sample.adjust]), names
    spec = confounder_spec(roles.balance, blocks)
    spec = reduce_confounders(spec, RuleSpec((), ()), blocks[0], linear=False, notes=[])
    return stack(spec, blocks, complete=False), spec.columns
