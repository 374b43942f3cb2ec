"""Every key of the saved format. Once a version is released, changing a key needs a new one."""

from ssitr.design.account import RowAccount
from ssitr.inference.diagnostics import Checks
from ssitr.inference.value import Values
from ssitr.linear.evidence import Evidence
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
    floats,
    integers,
    optional,
    pairs,
    sequence,
    word,
)
from ssitr.results.storage.records import Record, deferred, spec
from ssitr.tree.tree import Tree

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
        "freedom": NUMBER,
        "se_without_unlabeled": NUMBER,
    },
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

RESULTS = {"linear_rule": _LINEAR_RULE, "policy_tree": _POLICY_TREE}
