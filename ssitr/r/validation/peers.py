"""Checks against the R packages that peers.R calls."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.estimate import Estimate
from ssitr.evaluation.reports.contrasts import projection
from ssitr.evaluation.reports.ranking import SHARES, Ranked, rank_curves
from ssitr.r.validation.study import EXACT, Ask, CheckedStudy, Row, compare
from ssitr.rules.tree.search import search_tree
from ssitr.scores.fusion.calibration import calibration_weights
from ssitr.scores.fusion.lasso import solve_path, strength_grid
from ssitr.scores.populations import tilted

_CALIBRATED = 1e-6
_FUSED = 1e-4
_TREE_ROWS = 500
_LASSO_ARMS, _LASSO_TERMS, _LASSO_ROWS = 6, 4, 100


def supervised_optimum(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare two searches of the same step objective; ours must be at least as high."""
    fit = study.analysis("supervised").final
    assert fit.paper is not None
    ours, gains = (
        fit.objective(fit.params),
        fit.paper.weights * fit.paper.contrasts,
    )
    (theirs,) = ask("with_rgenoud", rule=study.sample.rule[: len(gains)], gains=gains)["optimum"]
    agrees = bool(ours >= theirs - EXACT * np.abs(gains).sum())
    yield Row("supervised optimum", ours, theirs, agrees, "ours should be at least as high")


def weights(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the entropy weights, of mean 1, that give the largest arm all rows' means."""
    rows = study.arm == np.bincount(study.arm).argmax()
    x = study.features[rows, 1:]
    x = np.ascontiguousarray(x[:, _independent([x])])
    target = np.zeros(x.shape[1])
    ours = calibration_weights(x, target, 0.0, np.ones(len(x)))
    if not ours.exact:
        yield Row("calibration weight", note="no weights balance the largest arm exactly")
        return
    theirs = ask("with_survey", x=x, target=target)["weights"]
    yield compare("calibration weight", ours.weights * len(x), theirs, _CALIBRATED)


def values(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare AIPW gains over the first arm, given the same nuisance estimates."""
    scores = study.scores
    choice = scores.imputed.argmax(axis=1)
    answer = ask(
        "with_grf", choice=choice, propensity=study.predictions.propensity, **_observed(study)
    )
    first, *others = (Estimate.of(scores, arm) for arm in range(scores.n_arms))
    effects = [arm - first for arm in others]
    errors = [scores.unit * np.linalg.norm(effect.totals) for effect in effects]
    yield compare("AIPW effect", [effect.mean for effect in effects], answer["effects"])
    yield compare("AIPW standard error", errors, answer["errors"])
    gain = (Estimate.of(scores, np.eye(scores.n_arms)[choice]) - first).mean
    yield compare("AIPW gain of a rule", gain, answer["gain"])


def effects(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the reports on effects, given the same scores and one ranking of all rows."""
    scores, rows = study.scores, np.arange(len(study.arm))
    terms = study.features[:, 1:][:, _independent([study.features[:, 1:]])]
    priority = np.round(np.diff(scores.imputed)[:, 0] / scores.unit, 6)
    given = _observed(study) | {"propensity": study.predictions.propensity}
    answer = ask("with_grf_effects", terms=terms, priority=priority, shares=SHARES, **given)
    predicted = np.column_stack([0 * priority, priority * scores.unit])
    curves = rank_curves(Ranked(rows, 0 * rows, scores, predicted), 0)
    sign, average = scores.scale.sign, Estimate.of(scores, np.array([-1.0, 1.0])).mean
    slopes = projection(scores, 0, np.column_stack([np.ones(len(rows)), terms]))
    yield compare("average effect", sign * average, sign * answer["average"])
    yield compare("projection", slopes.estimate, sign * answer["projection"])
    yield compare("TOC", curves.toc.estimate, answer["toc"])
    for name, area in zip(("AUTOC", "Qini"), curves.areas.estimate, strict=True):
        yield compare(name, area, answer[name.lower()])


def populations(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the effects in three populations, given the same nuisance estimates.

    In the overlap grf regresses residuals on residuals, which is ours but for the total that
    divides the correction. Those two must be within a tenth of a standard error.
    """
    found, sign = study.predictions, study.scores.scale.sign
    answer = ask("with_grf_populations", propensity=found.propensity, **_observed(study))
    for aim in ("treated", "control", "overlap"):
        sample = tilted(replace(found.sample, aim=aim), known=False)
        scores = replace(found, sample=sample).scores(normalised=aim != "overlap")
        ours = Estimate.of(scores, np.array([-1.0, 1.0])).moments(scores)
        tolerance = 0.1 * ours.se / max(abs(ours.mean), 1e-6) if aim == "overlap" else EXACT
        yield compare(f"effect in the {aim}", sign * ours.mean, sign * answer[aim], tolerance)


def tree(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the greatest total of the scores at depth 2."""
    step = -(-len(study.arm) // _TREE_ROWS)
    x, rewards = study.covariates[::step].copy(), study.scores.labeled[::step].copy()
    theirs = ask("with_policytree", x=x, rewards=rewards)["total"]
    ours = search_tree(x, rewards, depth=2, min_leaf=1, n_jobs=1).total_reward
    yield compare("tree's total reward", ours, theirs)


def fused_lasso(study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Compare the paths, on as many arms and terms as genlasso can take.

    With every pair penalised, genlasso's path can stall above the minimum. Coefficients are
    compared at the strengths where it does not.
    """
    arms = np.argsort(-np.bincount(study.arm), kind="stable")[:_LASSO_ARMS]
    rows = [np.flatnonzero(study.arm == arm)[:_LASSO_ROWS] for arm in arms]
    x, y = study.features, study.sample.reward / (study.sample.reward.std() or 1)
    x = x[:, [0, *_independent([x[r, 1:] for r in rows])[: _LASSO_TERMS - 1] + 1]]
    grams, moments = np.array([x[r].T @ x[r] for r in rows]), np.array([y[r] @ x[r] for r in rows])
    pairs = 1 - np.eye(len(rows))
    strengths = strength_grid(grams, moments, pairs, 10)[1:]
    order, arm = np.concatenate(rows), np.repeat(range(len(rows)), list(map(len, rows)))
    theirs = ask("with_genlasso", x=x[order], a=arm, y=y[order], strengths=strengths)["path"]
    ours = solve_path(grams, moments, pairs, strengths).coefficients
    theirs = theirs.reshape(ours.shape)
    losses = [_lasso_loss(z, x[order], arm, y[order], strengths) for z in (ours, theirs)]
    excess = (losses[0] - losses[1]) / max(losses[1].max(), 1)
    at, solved = excess.argmax(), excess > -EXACT
    note = (
        f"ours should be as low; genlasso's is higher at {sum(~solved)} of {len(solved)} strengths"
    )
    yield Row("fused lasso objective", losses[0][at], losses[1][at], excess[at] < _FUSED, note)
    if solved.any():
        yield compare("fused lasso coefficient", ours[solved], theirs[solved].ravel(), _FUSED)


def _lasso_loss(path: Floats, x: Floats, arm: Ints, y: Floats, strengths: Floats) -> Floats:
    squares = ((y - (x * path[:, arm]).sum(axis=2)) ** 2).sum(axis=1)
    gaps = np.abs(path[:, :, None] - path[:, None]).sum(axis=(1, 2, 3))
    return np.asarray((squares + strengths * gaps) / 2)


def rule(function: str, study: CheckedStudy, ask: Ask) -> Iterator[Row]:
    """Fit both rules on half of the labeled rows, and compare their gains on the other half.

    On the fitted rows a rule would be credited with the noise that it followed. Ours must not be
    two standard errors below.
    """
    held = np.sort(np.argsort(study.arm, kind="stable")[1::2])
    half = replace(study, given=study.sample.take(np.delete(np.arange(study.sample.n_rows), held)))
    given = _observed(half) | {"propensity": half.predictions.propensity[:, 1]}
    theirs = ask(function, new=study.covariates[held], **given)["choice"]
    ours = study.sample.rule[held] @ half.analysis("corrected", None).final.params >= 0
    effects = study.scores.labeled[held] @ [-1, 1]
    lead = effects * (ours - theirs)
    error = lead.std() / np.sqrt(len(lead))
    note = (
        f"same choice in {np.mean(ours == theirs):.0%} of rows; the difference has SE {error:.2g}"
    )
    gains = (effects * ours).mean(), (effects * theirs).mean()
    yield Row("rule's held-out gain", *gains, bool(lead.mean() >= -2 * error), note)


def _observed(study: CheckedStudy) -> dict[str, Floats | Ints]:
    means = study.scores.imputed
    return {"x": study.covariates, "a": study.arm, "y": study.sample.reward, "means": means}


def _independent(blocks: list[Floats]) -> Ints:
    """Return the first columns that, with a constant, are independent in every block."""
    kept: list[int] = []
    for column in range(blocks[0].shape[1]):
        tried = [block[:, [*kept, column]] for block in blocks]
        if all(np.linalg.matrix_rank(x - x.mean(axis=0), 1e-6) > len(kept) for x in tried):
            kept.append(column)
    return np.array(kept, np.intp)
