"""From a formula and frames to a frozen design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.design.checks.assignment import check_propensity, check_unaffected
from ssitr.design.checks.outliers import describe_wild_values
from ssitr.design.checks.positivity import Positivity, find_exclusions
from ssitr.design.checks.separation import check_separation
from ssitr.design.checks.support import check_support
from ssitr.design.formula.roles import Roles, parse_roles
from ssitr.design.frames.levels import Level
from ssitr.design.frames.table import Rows, Table
from ssitr.design.limits import check_memory
from ssitr.design.matrix.coding import split_coding
from ssitr.design.matrix.gaps import describe_filling
from ssitr.design.matrix.matrices import confounder_columns, model_columns, rule_columns, stack
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.account import RowAccount
from ssitr.design.rows.arms import lost_arms, read_arms
from ssitr.design.rows.options import (
    cost_columns,
    named_columns,
    read_cost,
    read_means,
    read_propensity,
)
from ssitr.design.rows.outcomes import check_follow_up, read_censoring, read_outcome
from ssitr.design.rows.sampling import read_clusters, read_weights
from ssitr.design.rows.selection import select_rows
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.options import one_of

Kind: TypeAlias = Literal["linear", "fusion", "tree"]


@dataclass(frozen=True, eq=False)
class Design:
    """An analysis as arrays, with their labels and an account of the rows.

    Attributes
    ----------
    sample : Sample
        Within each of its kinds of row, those of `data` come before those of `unlabeled`.
    spec : RuleSpec
        The columns that the rule uses: `splits` for a tree, and otherwise ``sample.rule``.
    model_spec : RuleSpec
        The columns of ``sample.rule``.
    arms : tuple
        The treatment's levels, by code. Of two, the second is the treated one.
    formula, outcome, treatment : str
        As the user wrote them.
    adjust_spec : RuleSpec
        The columns of ``sample.adjust``.
    cost_columns : dict
        The column that holds an arm's price, by the arm's code.
    after_treatment : tuple of str
        The columns that may define no subgroup.
    account : RowAccount
        What became of each row.
    blocks : tuple of Rows
        The frames' rows, in the order of `sample`.
    labeled_index : Index
        The labeled rows' index in `data`.
    aliased : tuple of int
        The columns of ``sample.rule`` that, in the labeled rows, are constant or take part in an
        exact collinearity. Only a linear rule keeps such columns.
    term_of : tuple of int
        The position in the formula of the term of each column of ``sample.rule``, and -1 for the
        intercept. An indicator of gaps goes with the first term that has its variable.
    positivity : Positivity or None
        Where an arm was never given.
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
    adjust_spec: RuleSpec
    cost_columns: dict[int, str]
    after_treatment: tuple[str, ...]
    account: RowAccount
    blocks: tuple[Rows, ...]
    labeled_index: pd.Index
    aliased: tuple[int, ...]
    term_of: tuple[int, ...]
    positivity: Positivity | None = None
    splits: Floats | None = None
    balance: Floats | None = None
    balance_columns: tuple[str, ...] = ()

    @property
    def adjust_columns(self) -> tuple[str, ...]:
        """The names of the confounders' columns."""
        return self.adjust_spec.columns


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
    horizon: float | None = None,
    estimand: str = "rmst",
    missing: str = "keep",
    surrogates: str | Sequence[str] | None = None,
    means: Any = None,
    kind: Kind = "linear",
    balance: str | Sequence[str] | None = None,
) -> Design:
    """Check the inputs of an analysis and turn them into arrays.

    Parameters
    ----------
    formula, data, unlabeled, adjust, weights, cluster, cost, treated, maximize
        As for `ssitr.fit`.
    horizon, estimand, missing, surrogates
        Likewise.
    propensity, means : optional
        Each arm's given probability and predicted mean outcome; never a model.
    kind : {"linear", "fusion", "tree"}
        The analysis that the design is for.
    balance : str or list of str, optional
        What to calibrate; by default, the covariates and the confounders.

    Examples
    --------
    >>> data = pd.DataFrame({"y": [1, 4, 2, 3, None], "a": [0, 1, 0, 1, 1], "x": [5, 6, 7, 9, 8]})
    >>> design = build_design("y ~ a | log(x)", data)
    >>> design.spec.columns, design.arms, design.account.unlabeled
    (('Intercept', 'log(x)'), (0, 1), 1)
    """
    _check_options(maximize, weights=weights, cluster=cluster)
    keep = one_of(missing, "missing", ("keep", "drop")) == "keep"
    table = Table(data, "data")
    if not len(table):
        raise SsitrError("`data` has no rows. Check the file or the filter that it came from.")
    pool = None if unlabeled is None else Table(unlabeled, "unlabeled") or None
    reserved = named_columns(propensity, cost, means, weights, cluster)
    roles = parse_roles(formula, table, reserved, adjust, balance, surrogates)
    selection = select_rows(roles, table, pool, weights, cluster, keep)
    blocks, notes, linear = selection.blocks, list(selection.account.notes), kind == "linear"

    outcome = read_outcome(roles.outcome, blocks[0])
    arms, codes = read_arms(roles.treatment, blocks, treated, two_only=linear)
    notes += lost_arms(roles.treatment.expression, table, arms) if selection.account.dropped else []
    censoring = read_censoring(roles, blocks[0], horizon, estimand)
    if censoring is not None:
        check_follow_up(roles.response, outcome, censoring, codes[: len(outcome)], arms)
    rule, aliased, term_of = rule_columns(roles.rule, blocks, linear, notes)
    spec = rule
    if kind == "tree":
        spec = split_coding(roles.rule, rule.factors[: len(roles.rule.expressions)])
    notes += describe_filling(spec)
    confounders, adjusted = confounder_columns(roles.adjust, rule, blocks, notes)
    width = len(rule.products) + len(confounders.products)
    check_memory(len(codes), width * (2 - linear) + len(spec.products) * (kind == "tree"))

    prices = read_cost(cost, arms, blocks)
    sample = Sample(
        weights=read_weights(weights, blocks, notes),
        cluster=read_clusters(cluster, blocks, notes),
        rule=stack(rule, blocks),
        intercept=roles.rule.intercept or not linear,
        adjust=adjusted,
        outcome=outcome,
        arm=codes,
        cost=prices.mean(axis=0),
        row_prices=prices if len(prices) > 1 else None,
        sign=1.0 if maximize else -1.0,
        propensity=read_propensity(propensity, arms, selection.leading),
        censoring=censoring,
        surrogates=_surrogates(roles, selection.leading),
        means=read_means(means, arms, blocks),
    )
    check_support(roles, blocks)
    check_separation([*rule.factors, *confounders.factors], blocks[0], sample, cluster)
    check_propensity(sample, arms, rule.columns)
    check_unaffected(sample, arms, confounders.columns)
    notes += describe_wild_values(roles, blocks)
    splits = stack(spec, blocks) if kind == "tree" else None
    columns = sample.rule if splits is None else splits
    if positivity := find_exclusions(columns, sample, spec):
        supported = positivity.supported(columns)
        sample = replace(sample, supported=supported)
        notes.append(positivity.describe(arms, int(supported.sum())))
    names = (*rule.columns[1:], *confounders.columns)
    balanced, names = (None, ()) if linear else _balance(roles, blocks, sample, names)
    return Design(
        sample=sample,
        spec=spec,
        model_spec=rule,
        arms=arms,
        formula=formula,
        outcome=roles.response,
        treatment=roles.treatment.name,
        adjust_spec=confounders,
        after_treatment=roles.after_treatment,
        cost_columns=cost_columns(cost, arms),
        account=replace(selection.account, notes=tuple(notes)),
        blocks=blocks,
        labeled_index=table.frame.index[blocks[0].positions],
        aliased=aliased,
        term_of=term_of,
        positivity=positivity,
        splits=splits,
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


def _surrogates(roles: Roles, leading: Sequence[Rows]) -> Floats | None:
    if not roles.surrogates.products:
        return None
    return stack(model_columns(roles.surrogates, leading), leading)


def _balance(
    roles: Roles, blocks: Sequence[Rows], sample: Sample, names: tuple[str, ...]
) -> tuple[Floats, tuple[str, ...]]:
    if roles.balance is None:
        return np.hstack([sample.rule[:, 1:], sample.adjust]), names
    spec, values = confounder_columns(roles.balance, RuleSpec((), ()), blocks, notes=[])
    return values, spec.columns
