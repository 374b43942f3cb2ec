"""A whole analysis of the effects of some arms against a reference."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.held_out import HeldOut
from ssitr.evaluation.reports.contrasts import (
    Estimates,
    mean_effects,
    others,
    projection,
    subgroup_effects,
)
from ssitr.evaluation.reports.heterogeneity import Heterogeneity, find_heterogeneity
from ssitr.evaluation.reports.ranking import Curves, Ranked, rank_curves, rank_in_sequence
from ssitr.evaluation.reports.sensitivity import (
    Confounding,
    WeightedEstimate,
    bound_bias,
    covariate_shares,
)
from ssitr.evaluation.unrestricted import unrestricted
from ssitr.evaluation.value import Values, estimate_values
from ssitr.models.builtin.effect import EffectModel, Surface, confounder_nodes, regression_surfaces
from ssitr.models.features import Features, covariates
from ssitr.models.outcome import BuiltIn
from ssitr.rules.budget import Budget
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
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

    @cached_property
    def ranked(self) -> Ranked:
        """The rows that earlier folds predict."""
        with on_cores(self.cross_fit.n_jobs):
            return rank_in_sequence(self.cross_fit.sample, self._held_out, self.cross_fit.folds)

    def effect_scores(self) -> Floats:
        """Return each labeled row's score for each effect, in the outcome's direction."""
        by_arm = self.scores.sign * self.scores.labeled
        return np.delete(by_arm - by_arm[:, [self.reference]], self.reference, axis=1)

    def average(self) -> Estimates:
        """Return the average effects."""
        effects = mean_effects(self.scores, self.reference)
        return Estimates.of([each.moments(self._held_out) for each in effects], self.scores.sign)

    def subgroups(self, level: Ints) -> tuple[Estimates, float]:
        """Return the effects at each `level` of the leading rows, and the test of interaction."""
        return subgroup_effects(self._covering(len(level)), self.reference, level)

    def subgroup_sizes(self, level: Ints, n_levels: int) -> Ints:
        """Count each level's labeled rows for which every arm is possible, or else all of them."""
        n, supported = self.cross_fit.sample.n_labeled, self.cross_fit.sample.supported
        rows = np.bincount(level[:n], minlength=n_levels)
        if supported is None:
            return rows
        used = np.bincount(level[:n][supported[:n]], minlength=n_levels)
        return np.where(used > 0, used, rows)

    def projection(self, columns: Floats) -> Estimates:
        """Return the effects' best linear projections on the `columns` of the leading rows."""
        return projection(self._covering(len(columns)), self.reference, columns)

    def heterogeneity(self) -> Heterogeneity:
        """Test that every effect is constant."""
        sample = self.cross_fit.sample
        z = Features.of(sample, False).standardise(covariates(sample, slice(self.scores.n_labeled)))
        return find_heterogeneity(self._held_out, z, self.ranked)

    def curves(self) -> Curves:
        """Return the TOC and Qini curves."""
        ranked = replace(self.ranked, scores=self.scores.take(self.ranked.rows))
        return rank_curves(ranked, self.reference)

    def unrestricted(self, budget: float | None = None) -> HeldOut:
        """Return the rule that follows the predicted effects."""
        cross_fit, reference = self.cross_fit, self.reference
        if budget is not None:
            budget = Budget.of(budget, cross_fit.sample.grouped(self.groups), reference).share
        return unrestricted(cross_fit, self._held_out, self._contrasts, reference, budget)

    def values(self, budget: float | None = None) -> Values:
        """Return that rule's held-out values."""
        with on_cores(self.cross_fit.n_jobs):
            return estimate_values(self.unrestricted(budget))

    def confounding(self) -> Confounding:
        """Bound the bias of the average effects."""
        scores, arms = self.scores, np.eye(self.scores.n_arms)
        weights = np.delete(arms, self.reference, axis=0) - arms[self.reference]
        comparisons = map(WeightedEstimate, mean_effects(scores, self.reference), weights)
        return bound_bias(self._held_out, list(comparisons))

    def covariate_shares(self, dropped: Bools) -> Floats:
        """Return the strength of some covariates as confounders of each average effect."""
        return covariate_shares(self.cross_fit, dropped, list(self._contrasts))

    def model(self) -> EffectModel:
        """Return the effects before cost, from the built-in outcome model or else the scores.

        A built-in model of censored or imputed outcomes does not know its own variance, so it
        takes that of the scores' regression.
        """
        cross_fit, sample = self.cross_fit, self.cross_fit.sample
        features = Features.of(sample, lacking=bool(sample.adjust.shape[1]))
        built_in = cross_fit.models.outcome is None and sample.means is None
        outcome, contrasts = cross_fit.nuisance.outcome if built_in else None, self._contrasts
        if isinstance(outcome, BuiltIn) and sample.surrogates is None:
            features = replace(outcome.features, regression=features.regression)
            surfaces = [Surface.of(outcome.regression, outcome.codes, contrasts)]
            scores = cross_fit.training.scores
        else:
            scores = cross_fit.held_out
            x = covariates(sample, slice(scores.n_labeled))
            z = features.standardise(x)
            surfaces = regression_surfaces(z, *self._pseudo_effects())
            if outcome is not None:
                predicted = contrasts @ outcome(x).T
                means = regression_surfaces(z, predicted, np.ones_like(predicted))
                surfaces = [*map(Surface.only_variance, surfaces), *map(Surface.only_mean, means)]
        nodes = confounder_nodes(features, covariates(sample, slice(sample.n_labeled)))
        return EffectModel(features, nodes, tuple(surfaces), _design_effect(scores, contrasts))

    @cached_property
    def _held_out(self) -> Scores:
        return self.cross_fit.held_out.grouped(self.groups)

    @property
    def _contrasts(self) -> Floats:
        return group_contrasts(self.cross_fit.sample, self.groups, self.reference)

    def _covering(self, n_rows: int) -> Scores:
        """Return the scores of all rows, or of only those whose outcome is known."""
        scores = self.scores
        return (
            scores
            if n_rows == scores.n_rows
            else scores.without_surrogates().take(np.arange(n_rows))
        )

    def _pseudo_effects(self) -> tuple[Floats, Floats]:
        """Return what Kennedy's DR-learner regresses, and each row's weight by its precision."""
        scores, reference = self._held_out, self.reference
        n, arms = scores.n_labeled, others(scores.n_arms, reference)
        outcomes = scores.sign * (scores.labeled + scores.prices[:n]).T
        variances = 1 / scores.propensity.T[arms] + 1 / scores.propensity.T[reference]
        return outcomes[arms] - outcomes[reference], scores.weights[:n] / variances


def group_contrasts(sample: Sample, groups: Ints, reference: int) -> Floats:
    """Return the weight of each arm in the effect of each group but the reference."""
    shares = sample.group_shares(groups)
    return np.asarray(np.delete(shares, reference, axis=0) - shares[reference])


def _design_effect(scores: Scores, contrasts: Floats) -> float:
    """Return the factor by which clusters raise the variance of the mean residual score."""
    terms = contrasts @ (scores.inverse * scores.residuals / scores.unit).T * scores.label_weights
    return max(float((scores.unit_totals(terms) ** 2).sum() / ((terms**2).sum() + 1e-300)), 1.0)
