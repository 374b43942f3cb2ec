"""A whole analysis of a linear rule: the estimate, its resamples and its held-out value."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ssitr.arrays import Floats
from ssitr.evaluation.held_out import HeldOut, hold_out, refit
from ssitr.evaluation.intervals import standard_errors
from ssitr.evaluation.reports.evidence import Evidence, weigh_evidence
from ssitr.evaluation.value import Values, estimate_values
from ssitr.rules.linear.learn import LinearFit, LinearLearner
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
from ssitr.scores.cross_fit import CrossFit

_COMPARISON_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class LinearAnalysis:
    """Each part is computed once, when it is first needed."""

    cross_fit: CrossFit
    learner: LinearLearner
    perturbation: str = "exponential"
    budgeted: bool = False

    @property
    def x(self) -> Floats:
        """The rule's columns."""
        return self.cross_fit.sample.rule

    @cached_property
    def final(self) -> LinearFit:
        """The rule from all rows."""
        with on_cores(self.cross_fit.n_jobs):
            return self.learner(self.x, self.cross_fit.training)

    @cached_property
    def refitted(self) -> list[LinearFit]:
        """The rule without each fold."""
        return cast(list[LinearFit], refit(self.cross_fit, self.x, self.learner))

    @cached_property
    def held_out(self) -> HeldOut:
        """The refitted rules' scores."""
        return hold_out(self.cross_fit, self.x, self.final, self.refitted, self.budgeted)

    def resamples(self, count: int) -> tuple[Floats, Floats]:
        """Return perturbed rules, and their skewness-adjusted coefficients."""
        seed, n_jobs = int(self.cross_fit.stream(3).integers(2**63)), self.cross_fit.n_jobs
        with on_cores(n_jobs):
            return self.final.resamples(count, self.perturbation, seed, n_jobs)

    def values(self) -> Values:
        """Return the held-out values."""
        return self._values

    def evidence(self) -> Evidence:
        """Return the verdict, and the effect along the held-out index."""
        cross_fit, rows = self.cross_fit, self.cross_fit.training.rows
        scores = replace(cross_fit.held_out.take(rows), weights=cross_fit.training.scores.weights)
        x, folds = self.x[rows], cross_fit.folds[rows]
        return weigh_evidence(self._values, scores, x, folds, self.final, self.refitted)

    def errors_without_unlabeled(self, adjusted: Floats) -> Floats:
        """Return the standard errors that the labeled rows alone would have given.

        The first resamples are repeated on those rows under the same multipliers, and the ratio
        of the two spreads scales the standard errors.
        """
        sample, errors = self.cross_fit.sample, standard_errors(self.final.params, adjusted)
        if sample.n_labeled == sample.n_rows or not len(adjusted):
            return errors
        labeled = replace(sample.labeled_only(), surrogates=None)
        alone = replace(
            self,
            cross_fit=replace(self.cross_fit, sample=labeled, lacking=False),
            learner=replace(self.learner, method=replace(self.learner.method, labeled_share=1.0)),
        )
        paired = adjusted[:_COMPARISON_RESAMPLES]
        spread = alone.resamples(len(paired))[1].std(axis=0)
        return np.asarray(errors * spread / np.maximum(paired.std(axis=0), 1e-300))

    @cached_property
    def _values(self) -> Values:
        with on_cores(self.cross_fit.n_jobs):
            return estimate_values(self.held_out)
