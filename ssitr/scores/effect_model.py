"""The model of each patient's effect, which is saved with a result."""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.models.builtin.effect import EffectModel, Surface, confounder_nodes
from ssitr.models.features import Features, covariates
from ssitr.models.outcome import BuiltIn
from ssitr.runtime.pool import on_cores
from ssitr.scores.dr_learner import learn_effects
from ssitr.scores.scorer import Scorer
from ssitr.scores.scores import Scores


def effect_model(scorer: Scorer, reference: int) -> EffectModel:
    """Return the effects before cost, from the built-in outcome model or else the scores."""
    with on_cores(scorer.n_jobs):
        model = _fit(scorer, reference)
    return replace(model, inflation=_design_effect(scorer.training.scores, reference))


def _fit(scorer: Scorer, reference: int) -> EffectModel:
    cross_fit, sample = scorer.cross_fit, scorer.cross_fit.given
    found = cross_fit.training[1].grouped(scorer.groups)
    if not cross_fit.is_built_in:
        return learn_effects(found, reference)
    outcome = cross_fit.nuisance.outcome
    if not isinstance(outcome, BuiltIn) or sample.surrogates is not None:
        return learn_effects(found, reference, own=found.means)
    shared = Features.of(sample, lacking=bool(sample.adjust.shape[1]))
    features = replace(outcome.features, regression=shared.regression)
    contrasts = _differences(scorer.contrasts, reference)
    nodes = confounder_nodes(features, covariates(sample, slice(sample.n_labeled)))
    return EffectModel(
        features, nodes, (Surface.of(outcome.regression, outcome.codes, contrasts),), 1.0
    )


def _differences(by_action: Floats, reference: int) -> Floats:
    return np.asarray(np.delete(by_action, reference, axis=0) - by_action[reference])


def _design_effect(scores: Scores, reference: int) -> float:
    """Return the factor by which clusters raise the variance of the mean residual score."""
    terms = _differences(scores.weights.T, reference) * scores.scaled_residuals
    terms *= scores.label_weights
    return max(float((scores.unit_totals(terms) ** 2).sum() / ((terms**2).sum() + 1e-300)), 1.0)
