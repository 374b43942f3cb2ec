"""A whole analysis of the effects of some arms against a reference."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.contrasts import Estimates, mean_effects, others
from ssitr.models.effect import EffectModel, Surface, confounder_nodes
from ssitr.models.features import Features, covariates
from ssitr.models.links import Link
from ssitr.models.outcome import BuiltIn
from ssitr.models.regression import regress
from ssitr.runtime.blocks import on_cores
from ssitr.runtime.lazy import cached_property
from ssitr.scores.cross_fit import CrossFit
from ssitr.scores.scores import Scores
from ssitr.scores.targeting import targeted


@dataclass(frozen=True, eq=False)
class EffectsAnalysis:
    """Compares `groups` of arms with the `reference` one. Each part is computed when asked for."""

    cross_fit: CrossFit
    groups: Ints
    reference: int

    @cached_property
    def scores(self) -> Scores:
        """The held-out scores after the targeted update, so that their means are the values."""
        with on_cores(self.cross_fit.n_jobs):
            return targeted(self._held_out)

    def average(self) -> Estimates:
        """Return the average effects."""
        effects = mean_effects(self.scores, self.reference)
        return Estimates.of([each.moments(self._held_out) for each in effects], self.scores.sign)

    def model(self) -> EffectModel:
        """Return the effects before cost, from the built-in outcome model or else the scores."""
        cross_fit, sample = self.cross_fit, self.cross_fit.sample
        features = Features.of(sample, lacking=bool(sample.adjust.shape[1]))
        contrasts = group_contrasts(sample, self.groups, self.reference)
        # A regression of the surrogates' imputations does not know how uncertain they are.
        direct = cross_fit.models.outcome is None and sample.surrogates is None
        if direct and isinstance(outcome := cross_fit.nuisance.outcome, BuiltIn):
            features = replace(outcome.features, regression=features.regression)
            surfaces = [Surface.of(outcome.regression, outcome.codes, contrasts)]
            scores = cross_fit.training.scores
        else:
            surfaces, scores = self._regress_scores(features), cross_fit.held_out
        nodes = confounder_nodes(features, covariates(sample, slice(sample.n_labeled)))
        inflation = _design_effect(scores, contrasts)
        return EffectModel(features, nodes, tuple(surfaces), inflation)

    @cached_property
    def _held_out(self) -> Scores:
        return self.cross_fit.held_out.grouped(self.groups)

    def _regress_scores(self, features: Features) -> list[Surface]:
        """Fit Kennedy's DR-learner, weighting each row by the precision of its score."""
        scores, reference = self._held_out, self.reference
        n, surfaces = scores.n_labeled, []
        z = features.standardise(covariates(self.cross_fit.sample, slice(n)))
        outcomes = scores.sign * (scores.labeled + scores.prices[:n])
        arms = others(scores.n_arms, reference)
        for arm, place in zip(arms, np.eye(len(arms)), strict=True):
            y = outcomes[:, arm] - outcomes[:, reference]
            weights = scores.weights[:n] / (1 / scores.propensity[:, [arm, reference]]).sum(axis=1)
            fit = regress(z, y, weights, [Link(float(y.mean()), float(y.std()) or 1.0)])
            surfaces.append(Surface.of(fit, np.empty((0, 1)), place[:, None]))
        return surfaces


def group_contrasts(sample: Sample, groups: Ints, reference: int) -> Floats:
    """Return the weight of each arm in each group's effect; its arms count by their rows."""
    n = sample.n_labeled
    rows = np.bincount(sample.arm[:n], sample.weights[:n], sample.n_arms)
    shares = np.eye(groups.max() + 1)[:, groups] * rows
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(shares[others(len(shares), reference)] - shares[reference])


def _design_effect(scores: Scores, contrasts: Floats) -> float:
    """Return the factor by which clusters raise the variance of the mean residual score."""
    terms = contrasts @ (scores.inverse * scores.residuals / scores.unit).T * scores.label_weights
    return max(float((scores.unit_totals(terms) ** 2).sum() / ((terms**2).sum() + 1e-300)), 1.0)
