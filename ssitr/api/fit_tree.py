"""The entry point for trees over two or more arms."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from ssitr.api.grouping import Groups, read_groups
from ssitr.api.models import describe_models
from ssitr.api.study import read_study, takes_study
from ssitr.design.build import Design
from ssitr.design.frames.levels import listing
from ssitr.errors import SsitrError
from ssitr.evaluation.diagnostics import run_checks
from ssitr.options import one_of, whole_number
from ssitr.results.base import Deferred
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.tree_rule import TreeRule
from ssitr.rules.tree.held_out import held_out_values
from ssitr.rules.tree.learn import TreeAnalysis, TreeSettings, analyse, default_min_leaf
from ssitr.rules.tree.search import MAX_DEPTH


@takes_study
def fit_tree(
    formula: str,
    data: Any,
    *,
    depth: int | Literal["cv"] = 2,
    min_leaf: int | None = None,
    search: Literal["exact", "lookahead"] = "exact",
    fuse: Any = None,
    **options: Any,
) -> TreeRule:
    """Fit the decision tree that best chooses among two or more treatments.

    Arms that the data do not tell apart are fused first. The tree then maximises the
    cross-fitted, doubly robust estimate of its value.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``. The tree splits on the covariates.
    data : DataFrame
        Any pandas, polars or Arrow frame. Rows whose outcome is missing are unlabeled.
    depth : int or "cv"
        The most splits on a path; "cv" chooses from 0 to 3 by cross-validation.
    min_leaf : int, optional
        The fewest labeled rows in a leaf. By default the largest of 20, 5 for each group, and
        twice the square root of the number of labeled rows.
    search : {"exact", "lookahead"}
        The look-ahead search is quick at any depth, but not proven optimal beyond depth 2.
    fuse : bool, Fusion or mapping, optional
        Whether to fuse; by default, when there are more than two arms. A result of `fuse` gives
        its groups, and a mapping from arms to labels gives groups that were fixed in advance.
    **options

    Returns
    -------
    TreeRule

    Examples
    --------
    >>> from ssitr.datasets.many_arms import many_arm
    >>> data = many_arm("F1").sample(rng=0)
    >>> res = fit_tree("y ~ arm | x1 + x2", data, adjust="x3", rng=0)
    >>> res.groups.nunique(), res.tree.depth
    (4, 2)
    >>> bool(res.value().loc["observed", "gain_lower"] > 0)
    True
    """
    lookahead = one_of(search, "search", ("exact", "lookahead")) == "lookahead"
    if isinstance(depth, str):
        one_of(depth, "depth", ["cv"])
    levels = None if isinstance(depth, str) else whole_number(depth, "depth", 0, MAX_DEPTH)
    least = None if min_leaf is None else whole_number(min_leaf, "min_leaf", 1, 10**12)
    study = read_study(fit_tree, formula, data, **options)
    design, models = study.prepare("tree")
    rng, n_jobs = study.generator, study.n_jobs
    seed = int(rng.integers(2**63))
    groups = read_groups(fuse, design, rng, n_jobs)
    _check_clusters(design, groups)
    least = least or default_min_leaf(design.sample.n_labeled, len(groups.labels))
    settings = TreeSettings(levels, least, lookahead, models, n_jobs)
    analysis = analyse(design.sample, np.asarray(design.splits), groups.codes, settings, seed)
    return _wrap(design, groups, analysis)


def _check_clusters(design: Design, groups: Groups) -> None:
    """Refuse an arm, or a group fixed in advance, that no fold could be fitted without."""
    sample, n = design.sample, design.sample.n_labeled
    if sample.cluster is None:
        return
    fixed, arm = groups.problem is None, sample.arm[:n]
    counts = pd.Series(sample.cluster[:n]).groupby(groups.codes[arm] if fixed else arm).nunique()
    names = groups.labels if fixed else design.arms
    if lonely := [names[at] for at in counts.index[counts < 2]]:
        raise SsitrError(
            f"All labeled rows of the arm {listing(lonely)} lie in one cluster, so its effect "
            "cannot be told from that cluster's. Drop the arm, or use a finer `cluster`."
        )


def _wrap(design: Design, groups: Groups, analysis: TreeAnalysis) -> TreeRule:
    sample, scores, fit = design.sample.grouped(groups.codes), analysis.scores, analysis.fit
    n, reached = sample.n_labeled, fit.tree.apply(analysis.X[: sample.n_labeled])
    followed = reached[fit.tree.action[reached] == sample.arm[:n]]
    return TreeRule(
        formula=design.formula,
        outcome=design.outcome,
        treatment=design.treatment,
        arms=design.arms,
        labels=groups.labels,
        codes=groups.codes,
        arm_rows=np.bincount(design.sample.arm[:n]),
        maximize=sample.sign > 0,
        account=design.account,
        description=_describe(analysis),
        spec=design.spec,
        covariates=(*design.model_spec.columns[1:], *design.adjust_columns),
        tree=PolicyTree(fit.tree, design.spec.columns, groups.labels, design.spec.indicators),
        fusion=groups.fusion,
        depth=fit.depth,
        by_depth=fit.by_depth,
        followed=np.bincount(followed, minlength=len(fit.tree.action))[fit.tree.leaves],
        values=Deferred(partial(held_out_values, analysis, groups.problem)),
        checks=Deferred(partial(run_checks, sample, scores.propensity, scores.label_weights)),
        scores=pd.DataFrame(
            sample.sign * scores.labeled, design.labeled_index, list(groups.labels)
        ),
    )


def _describe(analysis: TreeAnalysis) -> dict[str, str]:
    settings = analysis.settings
    return {
        "Depth allowed": f"{analysis.fit.depth}" + " (cross-validated)" * (settings.depth is None),
        "Smallest leaf allowed": f"{settings.min_leaf:,}",
    } | describe_models(analysis.sample, settings.models)
