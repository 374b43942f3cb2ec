"""What a stored result must satisfy beyond the type and shape of each field."""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Ints
from ssitr.design.rows.account import RowAccount
from ssitr.results.base import Deferred
from ssitr.results.fusion import Fusion
from ssitr.results.linear import LinearRule
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.storage.fields import Sizes, require
from ssitr.results.tree_rule import TreeRule
from ssitr.rules.tree.tree import LEAF, Tree


def check_account(account: RowAccount, _: Sizes) -> None:
    """Require the rows to add up."""
    total = account.labeled + account.unlabeled + account.dropped
    require(account.given == total, "does not add up")


def check_linear_rule(rule: LinearRule, sizes: Sizes) -> None:
    """Require two arms, finite coefficients, and a name for every diagnostic."""
    require(len(set(rule.arms)) == sizes["arms"] == sizes["choices"] == 2, "has not two arms")
    finite = np.isfinite(rule.estimate).all() and np.isfinite(rule.draws).all()
    require(finite, "has a coefficient that is not finite")
    require(sum(rule.recommended) > 0, "recommends nothing")
    n_names = sizes["terms"] + len(rule.adjust_columns)
    require(n_names - sizes.get("covariates", n_names) in (0, 1), "has the wrong diagnostics")
    _check_values(sizes)


def without_unusable_errors(rule: LinearRule) -> LinearRule:
    """Return the rule, with NaN for the standard errors that it has no resamples to compute."""
    if len(rule.draws):
        return rule
    return replace(rule, errors_without_unlabeled=Deferred.of(np.full(len(rule.estimate), np.nan)))


def check_tree(tree: Tree, sizes: Sizes) -> None:
    """Require every node but the root to be the child of one earlier node."""
    splits = np.flatnonzero(tree.feature != LEAF)
    children = np.array([tree.left[splits], tree.right[splits]])
    once = np.array_equal(np.sort(children, axis=None), np.arange(1, sizes["nodes"]))
    require(sizes["nodes"] and once and (children > splits).all(), "is not a tree")
    require(tree.feature.min() >= LEAF and not np.isnan(tree.threshold).any(), "has a bad split")


def check_policy_tree(tree: PolicyTree, _: Sizes) -> None:
    """Require the columns and actions that the nodes refer to."""
    n_columns = tree.n_columns if tree.columns is None else len(tree.columns)
    require(n_columns is not None and tree.tree.feature.max() < n_columns, "lacks a column")
    require(tree.actions is None or tree.tree.action.max() < len(tree.actions), "lacks an action")


def check_fusion(fusion: Fusion, sizes: Sizes) -> None:
    """Require a finite fit for each group, and a chosen step that is on the path."""
    _check_groups(fusion.codes, sizes)
    require(np.isfinite(fusion.coefficients).all(), "has a coefficient that is not finite")
    require(fusion.grouping.step < sizes["steps"], "has a step beyond its path")


def check_tree_rule(rule: TreeRule, sizes: Sizes) -> None:
    """Require the tree to fit the rule's columns, labels and leaves."""
    _check_groups(rule.codes, sizes)
    _check_values(sizes)
    named = rule.tree.columns == rule.spec.columns and rule.tree.actions == rule.labels
    require(named and rule.tree.n_leaves == sizes["leaves"], "does not match its tree")


def _check_groups(codes: Ints, sizes: Sizes) -> None:
    used = np.array_equal(np.unique(codes), np.arange(sizes["choices"]))
    require(len(codes) and used, "has arms and groups that do not match")


def _check_values(sizes: Sizes) -> None:
    n_policies = sizes["choices"] + 2
    require(sizes.get("policies", n_policies) == n_policies, "has the wrong number of values")
