"""The scores of an analysis: those that a rule learns from, and those that judge it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import covariates
from ssitr.models.learners import Models
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.parallel import run_tasks
from ssitr.runtime.pool import on_cores
from ssitr.scores.folds import make_folds
from ssitr.scores.nuisance import Nuisance
from ssitr.scores.scores import Scores
from ssitr.scores.thinning import thin

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Training:
    """What a rule learns from: some rows of the analysis, by position, and their scores."""

    rows: Ints
    scores: Scores


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Fits each set of nuisance models once, when it is first needed.

    Each part has its own random stream, so the order in which they are asked for changes nothing.
    """

    sample: Sample
    models: Models
    seed: int
    n_jobs: int | None
    lacking: bool

    @classmethod
    def of(cls, sample: Sample, models: Models, seed: int, n_jobs: int | None) -> "CrossFit":
        """Start an analysis, noting whether any of its rows lack the confounders."""
        if sample.n_leading == sample.n_labeled:
            sample = replace(sample, surrogates=None)
        return cls(sample, models, seed, n_jobs, bool(np.isnan(sample.adjust[:, :1]).any()))

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold."""
        return make_folds(self.sample, self.stream(0))

    @cached_property
    def nuisance(self) -> Nuisance:
        """The models from all rows."""
        with on_cores(self.n_jobs):
            return self.fit(self._thinned[1])

    @cached_property
    def training(self) -> Training:
        """The scores for the final rule.

        The built-in and linear models score their own rows, with leave-one-out residuals, so no
        seed enters. A scikit-learn estimator is cross-fitted.
        """
        rows, sample = self._thinned
        if self.models.has_learner:
            return Training(rows, replace(self.held_out.take(rows), weights=sample.target_weights))
        with on_cores(self.n_jobs):
            return Training(rows, self.nuisance.score(sample, fitted=True))

    @cached_property
    def held_out(self) -> Scores:
        """The scores of every row, from models that were fitted on the other folds.

        With no covariates there is nothing to overfit, and each arm's mean is that of all its rows.
        """
        sample = self.sample
        if not covariates(sample, slice(1)).size and sample.surrogates is None:
            return self.fit(self._thinned[1]).score(sample, fitted=True)
        rows = [np.flatnonzero(self.folds == fold) for fold in range(len(self._fits))]
        with on_cores(self.n_jobs):
            parts = [self._fits[k].score(self.sample.take(at)) for k, at in enumerate(rows)]
        return Scores.joined(parts, rows)

    @cached_property
    def trainings(self) -> list[Training]:
        """For each fold, the scores for a rule that has never seen it."""
        tasks = [(*self._without(fold), fit) for fold, fit in enumerate(self._fits)]
        return self._run(_train, tasks)

    @cached_property
    def refitted_rewards(self) -> list[Floats]:
        """For each fold, the rewards of all labeled rows, as imputed without that fold."""
        sample = self.sample.take(np.arange(self.held_out.n_labeled))
        return [sample.sign * fit.predict(sample)[0] - sample.prices for fit in self._fits]

    def fit(self, sample: Sample) -> Nuisance:
        """Fit the nuisance models on some of the rows, ready to score any of them."""
        return Nuisance.fit(sample, self.models, self.lacking, self.stream(1))

    def stream(self, *key: int) -> np.random.Generator:
        """Return a random stream; keys that start at 3 or more are free for other parts."""
        return np.random.default_rng((self.seed, *key))

    @cached_property
    def _thinned(self) -> tuple[Ints, Sample]:
        with on_cores(self.n_jobs):
            return thin(self.sample)

    @cached_property
    def _fits(self) -> list[Nuisance]:
        n, folds = self.sample.n_labeled, self.folds
        return self._run(_fit, [self._without(fold) for fold in range(folds[:n].max() + 1)])

    def _without(self, fold: int) -> tuple[Ints, "CrossFit"]:
        """Return the rows outside a fold, and their analysis.

        An arm whose labeled rows all lie in the fold, as in a fold within a fold, keeps them.
        """
        (rows, sample), n = self._thinned, self.sample.n_labeled
        outside = self.folds[rows] != fold
        elsewhere = np.bincount(sample.arm[:n], outside[:n], sample.n_arms)
        outside[:n] |= elsewhere[sample.arm[:n]] == 0
        seed = int(self.stream(2, fold).integers(2**63))
        part = sample.take(np.flatnonzero(outside))
        return rows[outside], replace(self, sample=part, seed=seed, n_jobs=1)

    def _run(self, task: Callable[[Any], Result], items: list[Any]) -> list[Result]:
        prefer = self.models.prefer
        return run_tasks(task, items, n_jobs=self.n_jobs, label="Cross-fitting", prefer=prefer)


def _fit(item: tuple[Ints, CrossFit]) -> Nuisance:
    return item[1].fit(item[1].sample)


def _train(item: tuple[Ints, CrossFit, Nuisance]) -> Training:
    rows, inner, fit = item
    cross = inner.models.has_learner
    return Training(rows, inner.held_out if cross else fit.score(inner.sample, fitted=True))
