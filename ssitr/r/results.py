"""The results that R holds: their plain parts, and the live objects behind them."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from ssitr.design.matrix.spec import RuleSpec
from ssitr.errors import SsitrError
from ssitr.r.encode import Fit
from ssitr.results.fusion import Fusion
from ssitr.results.linear import LinearRule
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.storage import NotComputedError, dumps, loads
from ssitr.results.tree_rule import TreeRule

LIVE: dict[str, Any] = {}
"""The results of this process, by identifier, until R releases them."""

_restore = lru_cache(maxsize=8)(loads)


def export(result: Any, *, complete: bool = False) -> Fit:
    """Keep a result for R, and return its R object's parts; only `complete` computes any."""
    if isinstance(result, PolicyTree):
        result, parts = _policy_tree(result)
    elif isinstance(result, LinearRule):
        parts = _analysis(result) | _linear(result)
    elif isinstance(result, Fusion):
        parts = _analysis(result) | _fusion(result)
    elif isinstance(result, TreeRule):
        parts = _analysis(result) | _tree_rule(result, complete)
    else:
        raise SsitrError(
            f"A {type(result).__name__} has no R form. Give the result of fit, fuse, fit_tree or "
            "policy_tree."
        )
    identifier = uuid.uuid4().hex
    parts |= {"id": identifier, "snapshot": snapshot(result, complete=complete)}
    LIVE[identifier] = result
    return Fit(parts)


def snapshot(result: Any, *, complete: bool = False) -> str | None:
    """Return the saved form, or None for a formula that has none."""
    try:
        return dumps(result, complete=complete)
    except SsitrError:
        return None


def find_result(identifier: str, saved: str | None) -> Any:
    """Return the live result, or else the one that its snapshot holds."""
    if identifier in LIVE:
        return LIVE[identifier]
    if saved is None:
        raise NotComputedError(
            "This fit comes from another process, and its formula calls a function that cannot "
            "be saved. Compute that term as a column of the data, and fit again."
        )
    return _restore(saved)


def _analysis(result: Any) -> dict[str, Any]:
    account = result.account
    return {
        "formula": result.formula,
        "outcome": result.outcome,
        "treatment": result.treatment,
        "arms": result.arms,
        "maximize": result.maximize,
        "rows": pd.Series({k: getattr(account, k) for k in ("labeled", "unlabeled", "dropped")}),
    }


def _linear(rule: LinearRule) -> dict[str, Any]:
    return {
        "class": "ssitr",
        "method": rule.method,
        "coefficients": rule.params.set_axis(_column_names(rule.spec)),
        "resamples": rule.draws,
        "recommended": rule.recommended,
    }


def _fusion(fusion: Fusion) -> dict[str, Any]:
    return {
        "class": "ssitr_fusion",
        "coefficients": fusion.params.to_numpy(),
        "columns": _column_names(fusion.spec),
        "groups": fusion.groups,
        "n_groups": fusion.n_groups,
        "strength": fusion.strength,
        "path": fusion.path.reset_index(drop=True),
        "arm_sizes": fusion.arm_sizes.rename_axis("arm"),
    }


def _tree_rule(rule: TreeRule, complete: bool) -> dict[str, Any]:
    return {
        "class": "ssitr_tree",
        "groups": rule.groups,
        "labels": rule.labels,
        "depths": rule.depths,
        "fusion": rule.fusion and export(rule.fusion, complete=complete),
        **_tree(rule.tree),
    }


def _policy_tree(tree: PolicyTree) -> tuple[PolicyTree, dict[str, Any]]:
    """Where columns and actions have no names, R counts them from 1."""
    by_position = tree.columns is None
    if by_position:
        tree = replace(tree, columns=tuple(f"X{at + 1}" for at in range(tree.n_columns or 0)))
    if tree.actions is None:
        tree = replace(tree, actions=tuple(range(1, int(tree.tree.action.max()) + 2)))
    return tree, {"class": "ssitr_policy_tree", "by_position": by_position, **_tree(tree)}


def _tree(tree: PolicyTree) -> Mapping[str, Any]:
    nodes = tree.nodes.reset_index()
    nodes[["node", "left", "right"]] += 1
    figures = ("total_reward", "optimal", "gap", "depth", "n_leaves")
    return {name: getattr(tree, name) for name in figures} | {"nodes": nodes, "text": repr(tree)}


def _column_names(spec: RuleSpec) -> list[str]:
    """Name the columns as `lm` does, unless two would then share a name."""

    def name(at: int, component: int) -> str:
        factor = spec.factors[at]
        if factor.levels:
            return f"{factor.name}{factor.levels[component]}"
        return f"{factor.name}{component + 1}" if factor.width > 1 else factor.name

    names = [":".join(name(*part) for part in parts) or "(Intercept)" for _, parts in spec.products]
    return names if len(set(names)) == len(names) else list(spec.columns)
