"""A whole analysis of a linear rule: the estimate, its resamples and its held-out value."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from ssitr.arrays import Floats
from ssitr.evaluation.analyses.effects import EffectsAnalysis
from ssitr.evaluation.held_out import HeldOut, hold_out_rules, refit
from ssitr.evaluation.intervals import standard_errors
from ssitr.evaluation.reports.evidence import Evidence, weigh_evidence
from ssitr.evaluation.value import Values, estimate_values
from ssitr.rules.linear.learn import LinearFit, LinearLearner
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
from ssitr.scores.scorer import Scorer
from ssitr.scores.scores import Training

_COMPARISON_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class LinearAnalysis:
    """A rule on the columns `x`. Each part is computed once, when it is first needed."""

    scorer: Scorer
    x: Floats
    learner: LinearLearner
    perturbation: str = "exponential"
    budgeted: bool = False

    @cached_property
    def training(self) -> Training:
        """The scores of the rows that the final rule learns from."""
        return _with_choice(self.scorer.training)

    @cached_property
    def effects(self) -> EffectsAnalysis:
        """The effect of treatment, from the same scores."""
        return EffectsAnalysis(self.scorer, 0)

    @cached_property
    def final(self) -> LinearFit:
        """The rule from all rows."""
        with on_cores(self.scorer.n_jobs):
            return self.learner(self.x, self.training)

    @cached_property
    def refitted(self) -> list[LinearFit]:
        """The rule without each fold."""
        return cast(list[LinearFit], refit(self.scorer, self.x, partial(_learn, self.learner)))

    @cached_property
    def held_out(self) -> HeldOut:
        """The refitted rules' scores."""
        return hold_out_rules(self.scorer, self.x, self.refitted, self.final, self.budgeted)

    def resamples(self, count: int) -> tuple[Floats, Floats]:
        """Return perturbed rules, and their skewness-adjusted coefficients."""
        seed, n_jobs = self.scorer.resampling_seed, self.scorer.n_jobs
        with on_cores(n_jobs):
            return self.final.resamples(count, self.perturbation, seed, n_jobs)

    def values(self) -> Values:
        """Return the held-out values."""
        return self._values

    def evidence(self) -> Evidence:
        """Return the verdict, and the effect along the held-out index."""
        return weigh_evidence(self._values, self.effects, self.x, self.final, self.refitted)

    def errors_without_unlabeled(self, adjusted: Floats) -> Floats:
        """Return the standard errors that the labeled rows alone would have given.

        The first resamples are repeated on those rows under the same multipliers, and the ratio
        of the two spreads scales the standard errors.
        """
        scores, errors = self.training.scores, standard_errors(self.final.params, adjusted)
        if scores.n_measured == scores.n_rows or not len(adjusted):
            return errors
        learner = replace(self.learner, method=replace(self.learner.method, labeled_share=1.0))
        scorer = self.scorer.labeled_only()
        alone = replace(self, scorer=scorer, x=self.x[: len(scorer.units)], learner=learner)
        paired = adjusted[:_COMPARISON_RESAMPLES]
        spread = alone.resamples(len(paired))[1].std(axis=0)
        return np.asarray(errors * spread / np.maximum(paired.std(axis=0), 1e-300))

    @cached_property
    def _values(self) -> Values:
        return estimate_values(self.held_out)


def _with_choice(training: Training) -> Training:
    """Only the rows that could get either arm say which is better."""
    return training.among(training.scores.unrestricted)


def _learn(learner: LinearLearner, x: Floats, training: Training) -> LinearFit:
    return learner(x, _with_choice(training))
