"""From a formula and frames to a frozen design."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.checks.assignment import check_propensity, check_unaffected
from ssitr.design.checks.outliers import describe_outliers
from ssitr.design.checks.positivity import find_exclusions
from ssitr.design.checks.separation import check_separation
from ssitr.design.checks.support import check_support
from ssitr.design.design import Design
from ssitr.design.formula.roles import Roles, parse_roles
from ssitr.design.frames.table import Rows, Table
from ssitr.design.inputs import Inputs
from ssitr.design.limits import check_memory
from ssitr.design.matrix.coding import split_coding
from ssitr.design.matrix.gaps import describe_filling, indicator_positions
from ssitr.design.matrix.matrices import confounder_columns, model_columns, rule_columns, stack
from ssitr.design.matrix.spec import RuleSpec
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
from ssitr.design.rows.selection import SelectedRows, select_rows
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.options import flag, one_of

Kind: TypeAlias = Literal["linear", "effects", "fusion", "tree"]


def build_design(inputs: Inputs, kind: Kind = "linear", balance: Any = None) -> Design:
    """Check the inputs of an analysis and turn them into arrays.

    Parameters
    ----------
    inputs : Inputs
        Any `propensity` and `outcome_model` give each arm's values, and are never models.
    kind : {"linear", "effects", "fusion", "tree"}
        The analysis that the design is for.
    balance : str or list of str, optional
        What fusion calibrates; by default, the covariates and the confounders.

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"y": [1, 4, 2, 3, None], "a": [0, 1, 0, 1, 1], "x": [5, 6, 7, 9, 8]})
    >>> design = build_design(Inputs("y ~ a | log(x)", data))
    >>> design.spec.columns, design.arms, design.account.unlabeled
    (('Intercept', 'log(x)'), (0, 1), 1)
    """
    sign = 1.0 if flag(inputs.maximize, "maximize") else -1.0
    roles, selection = _select(inputs, balance)
    blocks, notes, linear = selection.blocks, list(selection.account.notes), kind == "linear"
    table, calibrates = blocks[0].table, kind in ("fusion", "tree")

    outcome = read_outcome(roles.outcome, blocks[0])
    arms, codes = read_arms(roles.treatment, blocks, inputs.treated, two_only=linear)
    notes += lost_arms(roles.treatment.expression, table, arms) if selection.account.dropped else []
    censoring = read_censoring(roles, blocks[0], inputs.horizon, inputs.estimand)
    if censoring is not None:
        check_follow_up(roles.response, outcome, censoring, codes[: len(outcome)], arms)
    rule, _, term_of = rule_columns(roles.rule, blocks, linear, notes)
    spec = rule
    if kind == "tree":
        spec = split_coding(roles.rule, rule.factors[: len(roles.rule.expressions)])
    notes += describe_filling(spec)
    confounders, adjusted = confounder_columns(roles.adjust, rule, blocks, notes)
    width = len(rule.products) + len(confounders.products)
    check_memory(len(codes), width * (1 + calibrates) + len(spec.products) * (kind == "tree"))

    prices, intercept = read_cost(inputs.cost, arms, blocks), roles.rule.intercept or not linear
    names = (*rule.columns[intercept:], *confounders.columns)
    sample = Sample(
        weights=read_weights(inputs.weights, blocks, notes),
        cluster=read_clusters(inputs.cluster, blocks, notes),
        rule=stack(rule, blocks),
        intercept=intercept,
        adjust=adjusted,
        outcome=outcome,
        arm=codes,
        cost=prices.mean(axis=0),
        row_prices=prices if len(prices) > 1 else None,
        sign=sign,
        propensity=read_propensity(inputs.propensity, arms, selection.leading),
        censoring=censoring,
        surrogates=_surrogates(roles, selection.leading),
        means=read_means(inputs.outcome_model, arms, blocks),
        indicators=indicator_positions(names),
    )
    check_support(roles, blocks)
    check_separation([*rule.factors, *confounders.factors], blocks[0], sample, inputs.cluster)
    check_propensity(sample, arms, rule.columns)
    check_unaffected(sample, arms, confounders.columns)
    notes += describe_outliers(roles, blocks)
    splits = stack(spec, blocks) if kind == "tree" else None
    columns = sample.rule if splits is None else splits
    if positivity := find_exclusions(columns, sample, spec):
        possible = positivity.possible(columns.T, len(arms))
        supported = np.asarray(possible.all(axis=1))
        sample = replace(sample, supported=supported, possible=possible)
        notes.append(positivity.note(arms, int(supported.sum())))
    balanced, names = _balance(roles, blocks, sample, names) if calibrates else (None, ())
    return Design(
        sample=sample,
        spec=spec,
        model_spec=rule,
        arms=arms,
        formula=inputs.formula,
        outcome=roles.response,
        treatment=roles.treatment.name,
        adjust_spec=confounders,
        after_treatment=roles.after_treatment,
        cost_columns=cost_columns(inputs.cost, arms),
        account=replace(selection.account, notes=tuple(notes)),
        blocks=blocks,
        term_of=term_of,
        positivity=positivity,
        splits=splits,
        balance=balanced,
        balance_columns=names,
    )


def _select(inputs: Inputs, balance: Any) -> tuple[Roles, SelectedRows]:
    """Return the roles of the columns, and the rows that can be used."""
    weights, cluster = inputs.weights, inputs.cluster
    _check_column_names(weights=weights, cluster=cluster)
    keep = one_of(inputs.missing, "missing", ("keep", "drop")) == "keep"
    table = Table(inputs.data, "data")
    if not len(table):
        raise SsitrError("`data` has no rows. Check the file or the filter that it came from.")
    pool = None if inputs.unlabeled is None else Table(inputs.unlabeled, "unlabeled") or None
    reserved = named_columns(inputs.propensity, inputs.cost, inputs.outcome_model, weights, cluster)
    roles = parse_roles(inputs.formula, table, reserved, inputs.adjust, balance, inputs.surrogates)
    return roles, select_rows(roles, table, pool, weights, cluster, keep)


def _check_column_names(**columns: Any) -> None:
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
