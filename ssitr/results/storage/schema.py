"""Every key of the saved format. Once a version is released, changing a key needs a new one."""

from ssitr.design.rows.account import RowAccount
from ssitr.evaluation.diagnostics import Checks
from ssitr.evaluation.value import Values
from ssitr.results.fusion import Fusion
from ssitr.results.linear import LinearRule
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.storage import consistency
from ssitr.results.storage.fields import (
    COUNT,
    FLAG,
    LABEL,
    NUMBER,
    TEXT,
    counts,
    flags,
    floats,
    integers,
    optional,
    pairs,
    sequence,
    word,
)
from ssitr.results.storage.records import Record, deferred, spec
from ssitr.results.tree_rule import TreeRule
from ssitr.rules.fusion.balance import Balance
from ssitr.rules.fusion.groups import FusionSettings, Grouping
from ssitr.rules.fusion.lasso import LassoPath
from ssitr.rules.linear.evidence import Evidence
from ssitr.rules.tree.held_out import TreeValues
from ssitr.rules.tree.tree import Tree

VERSION = 1

_ACCOUNT = Record(
    RowAccount,
    {
        "given": COUNT,
        "labeled": COUNT,
        "unlabeled": COUNT,
        "dropped": COUNT,
        "missing": pairs(TEXT, COUNT),
        "zero_weight": COUNT,
        "notes": sequence(TEXT),
    },
    check=consistency.check_account,
)

_STUDY = {
    "formula": TEXT,
    "outcome": TEXT,
    "treatment": TEXT,
    "arms": sequence(LABEL, "arms"),
    "maximize": FLAG,
    "account": _ACCOUNT.field,
}

_VALUES = Record(
    Values,
    {
        "value": floats("policies"),
        "se": floats("policies"),
        "gain": floats("policies"),
        "gain_se": floats("policies"),
        "skew": floats("policies"),
        "gain_skew": floats("policies"),
        "freedom": NUMBER,
        "se_without_unlabeled": NUMBER,
    },
    unsaved=("influence",),
)

_CHECKS = Record(
    Checks,
    {
        "rows": counts("choices"),
        "clipped": counts("choices"),
        "effective_rows": floats("choices"),
        "quantiles": floats("choices", 3),
        "histogram": counts("choices", 2, "bins"),
        "before": floats("choices", "covariates"),
        "after": floats("choices", "covariates"),
        "labeled_mean": floats("covariates"),
        "unlabeled_mean": floats("covariates"),
        "labeled_difference": floats("covariates"),
        "labeling_p_value": NUMBER,
    },
)

_EVIDENCE = Record(
    Evidence,
    {
        "verdict": word("rule", "treated", "control", "none", "constant"),
        "heterogeneity_p_value": NUMBER,
        "index": floats("bands"),
        "effect": floats("bands"),
        "effect_se": floats("bands"),
    },
)

_LINEAR_RULE = Record(
    LinearRule,
    {
        **_STUDY,
        "method": TEXT,
        "description": pairs(TEXT, TEXT),
        "recommended": sequence(COUNT, "choices"),
        "spec": spec("terms"),
        "adjust_columns": sequence(TEXT),
        "estimate": floats("terms"),
        "draws": floats("resamples", "terms"),
        "freedom": NUMBER,
        "evidence": deferred(_EVIDENCE),
        "values": deferred(_VALUES),
        "checks": deferred(_CHECKS),
        "errors_without_unlabeled": deferred(floats("terms")),
    },
    unsaved=("evaluate",),
    check=consistency.check_linear_rule,
    prepare=consistency.without_unusable_errors,
)

_TREE = Record(
    Tree,
    {
        "feature": integers("nodes"),
        "threshold": floats("nodes"),
        "left": integers("nodes"),
        "right": integers("nodes"),
        "action": counts("nodes"),
        "size": counts("nodes"),
        "total_reward": NUMBER,
        "optimal": FLAG,
        "gap": NUMBER,
    },
    check=consistency.check_tree,
)

_POLICY_TREE = Record(
    PolicyTree,
    {
        "tree": _TREE,
        "columns": optional(sequence(LABEL, "splits")),
        "actions": optional(sequence(LABEL, "choices")),
        "indicators": pairs(LABEL, sequence(LABEL, 2)),
        "n_columns": optional(COUNT),
    },
    check=consistency.check_policy_tree,
)

_FUSION_SETTINGS = Record(
    FusionSettings,
    {
        "gamma": optional(NUMBER),
        "adaptive": FLAG,
        "curves": FLAG,
        "strength": optional(NUMBER),
        "n_groups": optional(COUNT),
    },
)

_PATH = Record(
    LassoPath,
    {
        "strengths": floats("steps"),
        "coefficients": floats("steps", "arms", "terms"),
        "groups": counts("steps", "arms"),
        "converged": flags("steps"),
    },
)

_GROUPING = Record(
    Grouping, {"groups": counts("arms"), "path": _PATH, "criteria": floats("steps"), "step": COUNT}
)

_BALANCE = Record(
    Balance,
    {
        "before": floats("arms", "balanced"),
        "after": floats("arms", "balanced"),
        "sizes": counts("arms"),
        "effective_sizes": floats("arms"),
        "exact": flags("arms"),
    },
)

_FUSION = Record(
    Fusion,
    {
        **_STUDY,
        "costs": floats("arms"),
        "spec": spec("terms"),
        "settings": _FUSION_SETTINGS,
        "grouping": _GROUPING,
        "coefficients": floats("choices", "terms"),
        "n_curves": COUNT,
        "calibration": _BALANCE,
        "balance_columns": sequence(TEXT, "balanced"),
        "n_resamples": COUNT,
        "frequency": deferred(floats("arms", "arms")),
    },
    unsaved=("weights", "problem"),
    check=consistency.check_fusion,
)

_TREE_VALUES = Record(
    TreeValues,
    {
        "overall": _VALUES,
        "leaf_gain": floats("leaves"),
        "leaf_se": floats("leaves"),
        "leaf_skew": floats("leaves"),
        "leaf_freedom": floats("leaves"),
    },
)

_TREE_RULE = Record(
    TreeRule,
    {
        **_STUDY,
        "labels": sequence(LABEL, "choices"),
        "codes": counts("arms"),
        "arm_rows": counts("arms"),
        "description": pairs(TEXT, TEXT),
        "spec": spec("splits"),
        "covariates": sequence(TEXT, "covariates"),
        "tree": _POLICY_TREE,
        "fusion": optional(_FUSION.with_own_sizes()),
        "depth": COUNT,
        "by_depth": optional(floats("depths", 2)),
        "followed": counts("leaves"),
        "values": deferred(_TREE_VALUES),
        "checks": deferred(_CHECKS),
    },
    unsaved=("scores",),
    check=consistency.check_tree_rule,
)

RESULTS = {
    "linear_rule": _LINEAR_RULE,
    "fusion": _FUSION,
    "tree_rule": _TREE_RULE,
    "policy_tree": _POLICY_TREE,
}
