"""The value of a tree, from rows that its groups, scores and splits have never seen."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.evaluation.value import Policy, Values, estimate_values, refitting_variance
from ssitr.rules.fusion.fit import FusionProblem, fit_fusion
from ssitr.rules.tree.learn import TreeAnalysis, TreeSettings, learn_tree
from ssitr.runtime.parallel import run_tasks
from ssitr.scores.folds import thin
from ssitr.scores.scores import Scores, fit_nuisance, held_out_scores


@dataclass(frozen=True, eq=False)
class TreeValues:
    """Held-out values over all rows, and gains over observed care within each leaf.

    Attributes
    ----------
    overall : Values
    leaf_gain, leaf_se, leaf_skew, leaf_freedom : ndarray of shape (leaves,)
    """

    overall: Values
    leaf_gain: Floats
    leaf_se: Floats
    leaf_skew: Floats
    leaf_freedom: Floats


def held_out_values(analysis: TreeAnalysis, fusion: FusionProblem | None) -> TreeValues:
    """Repeat the fusion, the scores and the search without each fold, and score that fold.

    `fusion` is None where the groups were fixed in advance.
    """
    sample = analysis.sample.grouped(analysis.groups)
    folds, settings = analysis.folds, analysis.settings
    results = run_tasks(
        partial(_repeat_without, analysis, fusion),
        range(folds.max() + 1),
        n_jobs=settings.n_jobs,
        label="Valuing the tree",
        prefer=settings.models.prefer,
    )
    rule = Policy(np.empty(sample.n_labeled), np.empty(sample.n_rows))
    for fold, (part, _) in enumerate(results):
        test = folds == fold
        rule.labeled[test[: sample.n_labeled]], rule.imputed[test] = part.labeled, part.imputed
    choices = np.array([choice for _, choice in results])
    within = partial(_values_within, sample, analysis.scores, rule, choices)
    reached = analysis.fit.tree.apply(analysis.X)
    leaves = [
        _gain(sample, within, np.flatnonzero(reached == leaf)) for leaf in analysis.fit.tree.leaves
    ]
    return TreeValues(within(np.arange(sample.n_rows)), *np.transpose(leaves))


def _repeat_without(
    analysis: TreeAnalysis, fusion: FusionProblem | None, fold: int
) -> tuple[Policy, Ints]:
    """Return the refitted rule's scores on the fold, and its choice for every labeled row.

    Each of its choices is named by the final group that holds most of the chosen group's rows.
    """
    rng = np.random.default_rng((analysis.seed, fold + 1))
    train, test = np.flatnonzero(analysis.folds != fold), np.flatnonzero(analysis.folds == fold)
    groups, settings = analysis.groups, replace(analysis.settings, n_jobs=1)
    if fusion is not None:
        _require_every_arm(analysis.sample, train)
        groups = fit_fusion(fusion.take(train)).grouping.groups
    sample, n = analysis.sample.grouped(groups), analysis.sample.n_labeled
    choice = np.zeros(sample.n_rows, dtype=np.intp)
    if sample.n_arms > 1:
        inner, folds = sample.take(train), np.unique(analysis.folds[train], return_inverse=True)[1]
        scores = _inner_scores(inner, folds, settings, rng)
        choice = learn_tree(inner, analysis.X[train], scores, folds, settings).tree.predict(
            analysis.X
        )
    if np.array_equal(groups, analysis.groups):
        scores = analysis.scores.take(test)
    else:
        fit = fit_nuisance(settings.models, thin(sample, rng, train), rng)
        scores = held_out_scores(sample.take(test), np.zeros_like(test), [fit])
    overlap = np.zeros((sample.n_arms, analysis.groups.max() + 1))
    np.add.at(overlap, (groups, analysis.groups), np.bincount(analysis.sample.arm[:n]))
    return Policy.following(scores, choice[test]), overlap.argmax(axis=1)[choice[:n]]


def _require_every_arm(sample: Sample, rows: Ints) -> None:
    if len(np.unique(sample.arm[rows[rows < sample.n_labeled]])) < sample.n_arms:
        raise SsitrError(
            "All labeled rows of an arm lie in the clusters of one fold, so the fusion cannot be "
            "repeated without them. Drop that arm, or use a finer `cluster`."
        )


def _inner_scores(
    sample: Sample, folds: Ints, settings: TreeSettings, rng: np.random.Generator
) -> Scores:
    """Cross-fit, except that an arm left with rows in only one fold is never held out."""
    fits, n = [], sample.n_labeled
    for fold in range(folds.max() + 1):
        elsewhere = np.bincount(sample.arm[:n][folds[:n] != fold], minlength=sample.n_arms)
        rows = np.flatnonzero((folds != fold) | (elsewhere[sample.arm] == 0))
        fits.append(fit_nuisance(settings.models, thin(sample, rng, rows), rng))
    return held_out_scores(sample, folds, fits)


def _gain(sample: Sample, within: "partial[Values]", rows: Ints) -> tuple[float, ...]:
    if sample.take(rows).n_units < 2:
        return (np.nan,) * 4
    values = within(rows)
    return values.gain[1], values.gain_se[1], values.gain_skew[1], values.freedom


def _values_within(
    sample: Sample, scores: Scores, rule: Policy, choices: Ints, rows: Ints
) -> Values:
    labeled = rows[rows < sample.n_labeled]
    sample, scores = sample.take(rows), scores.take(rows)
    shake = refitting_variance(sample, scores, list(choices[:, labeled]))
    return estimate_values(sample, scores, Policy(rule.labeled[labeled], rule.imputed[rows]), shake)
