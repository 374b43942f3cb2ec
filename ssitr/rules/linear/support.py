"""Refuse a linear rule that the labeled rows cannot determine."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr

from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.models.features import Features

_ALIASED = 1e-7
_LEAST_CLUSTERS = 5


def check_support(sample: Sample, columns: Sequence[str], arms: Sequence[str]) -> None:
    """Require that each arm, on its own, tells every column of the rule apart."""
    features, n = Features.of(sample), sample.n_labeled
    if features.n_rule == 0:
        raise SsitrError(
            "The formula has no covariates after `|`, so there is no rule to fit. Add some, or "
            "compare the arms with `fit_tree`."
        )
    needed = len(features.labeled) + len(columns) + 2
    for code, arm in enumerate(arms):
        rule = sample.rule[:n][sample.arm[:n] == code]
        if len(rule) <= len(columns) or n < needed:
            raise SsitrError(
                f"The arm {arm} has {len(rule):,} of the {n:,} labeled rows, but a rule with "
                f"{len(columns)} columns needs {len(columns) + 1} in each arm and {needed} in all. "
                "Use fewer terms, or more rows."
            )
        if sample.intercept:
            rule[:, 1:] -= features.center[: features.n_rule]
        lengths = np.linalg.norm(rule, axis=0)
        aliased = np.abs(qr(rule, mode="raw")[1].diagonal()) <= _ALIASED * lengths
        if aliased.any():
            raise SsitrError(
                f"Among the {len(rule):,} labeled rows of the arm {arm}, the term "
                f"{columns[int(aliased.argmax())]!r} is constant or aliased with earlier terms, so "
                "its bearing on the treatment's effect cannot be estimated. Merge rare levels, a "
                "rare reference level too, or move the term from the formula to `adjust`."
            )
    if sample.cluster is not None and sample.n_units < _LEAST_CLUSTERS:
        raise SsitrError(
            f"The labeled rows lie in {sample.n_units} clusters, and resampling needs at least "
            f"{_LEAST_CLUSTERS}. Use a finer `cluster`, or add rows from more clusters."
        )
