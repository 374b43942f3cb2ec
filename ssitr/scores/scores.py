"""Doubly robust scores, from nuisance models that were fitted on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.labeling import Labeling, LabelingRegressions, label_weights
from ssitr.models.learners import Models
from ssitr.models.outcome import Outcome, fit_outcome
from ssitr.models.propensity import Propensity, clip_propensity, fit_propensity, propensity_floor
from ssitr.runtime.blocks import BLOCK_ROWS, in_threads, row_blocks
from ssitr.scores.folds import fit_by_fold


@dataclass(frozen=True, eq=False)
class Nuisance:
    """The three nuisance models, fitted on one sample."""

    features: Features
    propensity: Propensity
    outcome: Outcome
    labeling: Labeling


@dataclass(frozen=True, eq=False)
class Scores:
    """What each arm would have given each row, as rewards.

    Attributes
    ----------
    labeled : ndarray of shape (labeled, arms)
        The AIPW scores.
    imputed : ndarray of shape (rows, arms)
        The outcome model's predictions, from the covariates that all rows have.
    propensity : ndarray of shape (labeled, arms)
        The propensities that the scores use, after clipping.
    label_weights : ndarray of shape (labeled,)
        Sampling weights over the chance of being labeled; they sum to 1.
    """

    labeled: Floats
    imputed: Floats
    propensity: Floats
    label_weights: Floats

    def take(self, rows: Ints) -> "Scores":
        """Return the scores of these rows, whose positions must not decrease."""
        labeled = rows[rows < len(self.labeled)]
        weights = self.label_weights[labeled]
        weights /= weights.sum()
        return Scores(self.labeled[labeled], self.imputed[rows], self.propensity[labeled], weights)

    def rewards(self, sample: Sample) -> Floats:
        """Return rewards for all rows, whose total under any rule estimates its value.

        They are the imputations, corrected on labeled rows by what the scores say they miss.
        """
        n = sample.n_labeled
        rewards: Floats = self.imputed * (sample.weights / sample.weights.sum())[:, None]
        rewards[:n] += (self.labeled - self.imputed[:n]) * self.label_weights[:, None]
        return rewards


def aipw_scores(means: Floats, propensity: Floats, arm: Ints, reward: Floats) -> Floats:
    """Return ``mean[a] + 1{A = a} (Y - mean[a]) / propensity[a]`` for every row and arm."""
    received = np.arange(len(reward)), arm[: len(reward)]
    scores = means.copy()
    scores[received] += (reward - means[received]) / propensity[received]
    return scores


def fit_nuisance(
    models: Models,
    sample: Sample,
    rng: np.random.Generator,
    outcome: Outcome | None = None,
    propensity: Propensity | None = None,
) -> Nuisance:
    """Fit the nuisance models, but keep any that were already fitted on this sample."""
    features = Features.of(sample)
    return Nuisance(
        features,
        propensity or fit_propensity(features, models.propensity, rng),
        outcome or fit_outcome(features, models.outcome, rng),
        LabelingRegressions(features).fit(),
    )


def cross_fit(
    sample: Sample, models: Models, folds: Ints, *, rng: np.random.Generator, n_jobs: int | None
) -> Scores:
    """Score each fold by models fitted on the others."""
    fit = partial(fit_nuisance, models)
    fits = fit_by_fold(sample, folds, fit, rng=rng, n_jobs=n_jobs, prefer=models.prefer)
    return held_out_scores(sample, folds, fits)


def held_out_scores(sample: Sample, folds: Ints, fits: Sequence[Nuisance]) -> Scores:
    """Score the rows of each fold by that fold's models."""
    n, n_arms = sample.n_labeled, sample.n_arms
    means, propensity, chance = np.empty((n, n_arms)), np.empty((n, n_arms)), np.empty(n)
    imputed = np.empty((sample.n_rows, n_arms))
    for fold, fit in enumerate(fits):
        labeled = np.flatnonzero(folds[:n] == fold)
        features = fit.features.on(sample.take(labeled))
        means[labeled], imputed[labeled] = (
            fit.outcome(features.labeled),
            features.impute(fit.outcome),
        )
        propensity[labeled], chance[labeled] = fit.propensity(features), fit.labeling(features)

    def impute_pool(block: slice) -> None:
        for fold, fit in enumerate(fits):
            rows = n + block.start + np.flatnonzero(folds[n:][block] == fold)
            if len(rows):
                imputed[rows] = fit.features.on(sample.take(rows)).impute(fit.outcome)

    in_threads(impute_pool, row_blocks(sample.n_rows - n, len(fits) * BLOCK_ROWS // 2))
    propensity = clip_propensity(propensity, propensity_floor(sample))
    return Scores(
        aipw_scores(means, propensity, sample.arm, sample.reward),
        imputed,
        propensity,
        label_weights(chance, sample.weights[:n]),
    )
