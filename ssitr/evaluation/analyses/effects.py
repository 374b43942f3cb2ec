"""A whole analysis of the effects of some arms against a reference."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.evaluation.estimate import UNKNOWN
from ssitr.evaluation.reports.contrasts import (
    Contrast,
    Estimates,
    contrasts_with,
    projection,
    subgroup_effects,
)
from ssitr.evaluation.reports.heterogeneity import Heterogeneity, find_heterogeneity
from ssitr.evaluation.reports.ranking import Curves, Ranked, rank_curves
from ssitr.evaluation.reports.sensitivity import (
    Confounding,
    WeightedEstimate,
    bound_bias,
    covariate_shares,
)
from ssitr.evaluation.unrestricted import unrestricted
from ssitr.evaluation.value import Values, estimate_values
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
from ssitr.scores.scorer import Scorer
from ssitr.scores.scores import Scores


@dataclass(frozen=True, eq=False)
class EffectsAnalysis:
    """Compares the scorer's actions with the `reference`. Each part is computed when asked for."""

    scorer: Scorer
    reference: int

    @property
    def scores(self) -> Scores:
        """The held-out scores."""
        return self.scorer.held_out

    @cached_property
    def ranked(self) -> Ranked:
        """The rows that earlier folds predict."""
        folds, predicted = self.scorer.predicted_in_sequence()
        rows = np.flatnonzero((folds > 0) & (self.scores.target[: len(folds)] > 0))
        return Ranked(rows, folds[rows], self.scores.take(rows), predicted[rows])

    def effect_scores(self) -> Floats:
        """Return each labeled row's score for each effect, or NaN outside its population."""
        scores, n = self.scores, self.scores.n_labeled
        effects = [
            np.where(each.scores.target[:n] > 0, scores.labeled @ each.weights, np.nan)
            for each in self._contrasts
        ]
        return np.asarray(scores.scale.sign * np.transpose(effects))

    def average(self) -> Estimates:
        """Return the average effects."""
        estimates = (each.estimate() for each in self._contrasts)
        moments = [each.moments(self.scores) if each else UNKNOWN for each in estimates]
        return Estimates.of(moments, self.scores.scale.sign)

    def subgroups(self, level: Ints) -> tuple[Estimates, Ints, float]:
        """Return the effects at each `level` of the leading rows, their sizes, and a test."""
        scores = self._covering(len(level))
        return subgroup_effects(scores, self.reference, level, self.scorer.followed_up)

    def projection(self, columns: Floats) -> Estimates:
        """Return the effects' best linear projections on the `columns` of the leading rows."""
        return projection(self._covering(len(columns)), self.reference, columns)

    def heterogeneity(self) -> Heterogeneity:
        """Test that every effect is constant."""
        return self._heterogeneity

    def curves(self) -> Curves:
        """Return the TOC and Qini curves."""
        return rank_curves(self.ranked, self.reference)

    def values(self, budget: float | None = None) -> Values:
        """Return the held-out values of the rule that follows the predicted effects."""
        return estimate_values(unrestricted(self.scorer, self.reference, budget))

    def confounding(self) -> Confounding:
        """Bound the bias of the average effects."""
        comparisons = [
            WeightedEstimate(each.estimate(), each.weights, each.scores) for each in self._contrasts
        ]
        return bound_bias(self.scorer, comparisons)

    def covariate_shares(self, dropped: Bools) -> Floats:
        """Return the strength of some covariates as confounders of each average effect."""
        n = self.scores.n_labeled
        weights = [np.outer(each.scores.target[:n] > 0, each.weights) for each in self._contrasts]
        return covariate_shares(self.scorer, dropped, weights)

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        return contrasts_with(self.scores, self.reference)

    @cached_property
    def _heterogeneity(self) -> Heterogeneity:
        scorer, ranked = self.scorer, self.ranked
        with on_cores(scorer.n_jobs):
            return find_heterogeneity(
                self.scores, scorer.weight_variances, scorer.covariates(), ranked
            )

    def _covering(self, n_rows: int) -> Scores:
        """Return the scores of all rows, or of those whose outcome is known, standing for all."""
        if n_rows == self.scores.n_rows:
            return self.scores
        scores = (self.scorer.without_surrogates() or self.scores).take(np.arange(n_rows))
        return replace(scores, target=scores.label_weights, chance=np.ones(n_rows))
