"""The model of each patient's effect, which is saved with a result."""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.models.builtin.effect import EffectModel, Surface, confounder_nodes, regression_surfaces
from ssitr.models.features import Features, covariates
from ssitr.models.outcome import BuiltIn
from ssitr.runtime.pool import on_cores
from ssitr.scores.scorer import Scorer
from ssitr.scores.scores import Scores


def effect_model(scorer: Scorer, reference: int) -> EffectModel:
    """Return the effects before cost, from the built-in outcome model or else the scores.

    A built-in model of censored or imputed outcomes does not know its own variance, so it takes
    that of the scores' regression.
    """
    with on_cores(scorer.n_jobs):
        return _fit(scorer, reference)


def _fit(scorer: Scorer, reference: int) -> EffectModel:
    cross_fit, contrasts = scorer.cross_fit, _differences(scorer.contrasts, reference)
    sample = cross_fit.given
    features = Features.of(sample, lacking=bool(sample.adjust.shape[1]))
    built_in = cross_fit.models.outcome is None and sample.means is None
    outcome = cross_fit.nuisance.outcome if built_in else None
    if isinstance(outcome, BuiltIn) and sample.surrogates is None:
        features = replace(outcome.features, regression=features.regression)
        surfaces = [Surface.of(outcome.regression, outcome.codes, contrasts)]
        scores = scorer.training.scores
    else:
        scores, x = scorer.held_out, covariates(sample, slice(sample.n_leading))
        z = features.standardise(x)
        surfaces = _score_surfaces(scorer, reference, z)
        if outcome is not None:
            predicted = contrasts @ outcome(x).T
            means = regression_surfaces(z, predicted, np.ones_like(predicted))
            surfaces = [*map(Surface.only_variance, surfaces), *map(Surface.only_mean, means)]
    nodes = confounder_nodes(features, covariates(sample, slice(sample.n_labeled)))
    return EffectModel(features, nodes, tuple(surfaces), _design_effect(scores, reference))


def _score_surfaces(scorer: Scorer, reference: int, z: Floats) -> list[Surface]:
    """Regress each effect's scores, weighted by their precision (the DR-learner, Kennedy 2023)."""
    scores, variances = scorer.held_out, scorer.weight_variances
    n, surfaces = scores.n_labeled, []
    prices = scorer.cross_fit.given.grouped(scorer.groups).prices[:n]
    effects = _differences(scores.scale.sign * (scores.labeled + prices).T, reference)
    own, others = variances[:, reference], np.delete(variances.T, reference, axis=0)
    for effect, other, place in zip(effects, others, np.eye(len(effects)), strict=True):
        rows = (own > 0) & (other > 0) & (scores.target[:n] > 0)
        if rows.sum() > 1:
            weights = scores.target[:n][rows] / (own + other)[rows]
            (fit,) = regression_surfaces(z[:, rows].copy(), effect[None, rows], weights[None])
            surfaces.append(
                replace(fit, contrasts=place[:, None], offsets=place[:, None] * fit.offsets)
            )
    return surfaces


def _differences(by_action: Floats, reference: int) -> Floats:
    return np.asarray(np.delete(by_action, reference, axis=0) - by_action[reference])


def _design_effect(scores: Scores, reference: int) -> float:
    """Return the factor by which clusters raise the variance of the mean residual score."""
    terms = _differences(scores.weights.T, reference) * scores.scaled_residuals
    terms *= scores.label_weights
    return max(float((scores.unit_totals(terms) ** 2).sum() / ((terms**2).sum() + 1e-300)), 1.0)
