"""What restricting a rule costs, and how far its gains rest on no hidden confounding."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.evaluation.analyses.effects import EffectsAnalysis
from ssitr.evaluation.analyses.linear import LinearAnalysis
from ssitr.evaluation.analyses.tree import TreeAnalysis
from ssitr.evaluation.estimate import Moments, mixture
from ssitr.evaluation.held_out import held_out_choice
from ssitr.evaluation.reports.contrasts import Estimates
from ssitr.evaluation.reports.sensitivity import (
    Confounding,
    WeightedEstimate,
    bound_bias,
    covariate_shares,
)
from ssitr.evaluation.value import influence_of, refit_variance, value_of, within_rounding


@dataclass(frozen=True, eq=False)
class RuleAnalysis:
    """A linear rule or a tree, under any `budget`."""

    analysis: LinearAnalysis | TreeAnalysis
    budget: float | None

    def gap(self) -> Estimates:
        """Return the unrestricted rule's gain over this one, among all arms and on one budget."""
        cross_fit, own = self.analysis.cross_fit, self.analysis.held_out
        arms = EffectsAnalysis(cross_fit, np.arange(cross_fit.sample.n_arms), 0)
        free = arms.unrestricted(self.budget)
        best, rule = value_of(free.rule), value_of(own.rule)
        se, skew = influence_of(best, free).paired(influence_of(rule, own))
        gain = best.mean - rule.mean
        if within_rounding(gain, se, own.scores):
            gain = se = 0.0
        return Estimates.of([Moments(gain, se, skew, max(own.scores.freedom, 1))])

    def confounding(self) -> Confounding:
        """Bound the bias of the gain over each arm, or under a budget the first and random."""
        held_out = self.analysis.held_out
        scores, rule = held_out.scores, value_of(held_out.rule)
        arms = [value_of(scores.following(arm)) for arm in range(scores.n_arms)]
        gains = [rule - mixture(arms, shares) for shares in self._rivals()]
        comparisons = list(map(WeightedEstimate, gains, self._weights()))
        return bound_bias(scores, comparisons, refit_variance(held_out))

    def covariate_shares(self, dropped: Bools) -> Floats:
        """Return the strength of some covariates as confounders of each gain."""
        cross_fit = self.analysis.cross_fit
        shares = cross_fit.sample.group_shares(self.analysis.final.groups)
        return covariate_shares(cross_fit, dropped, [each @ shares for each in self._weights()])

    def _rivals(self) -> Floats:
        held_out = self.analysis.held_out
        arms = np.eye(held_out.scores.n_arms)
        return arms if held_out.at_random is None else np.array([arms[0], held_out.at_random])

    def _weights(self) -> list[Floats]:
        analysis, scores = self.analysis, self.analysis.held_out.scores
        refitted = analysis.refitted if np.ptp(analysis.final.predict(analysis.x)) else []
        choice = held_out_choice(analysis.cross_fit, analysis.x, analysis.final, refitted)
        chosen = np.eye(scores.n_arms)[choice[: scores.n_labeled]]
        return [chosen - shares for shares in self._rivals()]
