"""The nuisance models of a linear rule, and the scores that they give under any row weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.labeling import (
    RANDOM_LABELING_LEVEL,
    Labeling,
    LabelingRegressions,
    label_weights,
    random_labeling_p_value,
)
from ssitr.models.learners import Models
from ssitr.models.propensity import (
    LogisticPropensity,
    Propensity,
    clip_propensity,
    fit_propensity,
    propensity_floor,
    treatment_regression,
)
from ssitr.rules.linear.built_in import BuiltInOutcome
from ssitr.rules.linear.geometry import Geometry
from ssitr.rules.linear.outcomes import LearnedOutcome, LinearOutcome, OutcomeFit
from ssitr.runtime.lazy import cached_property
from ssitr.scores.folds import fit_by_fold, make_folds


class Nuisances:
    """The form of every nuisance model, chosen once; each `Contrast` refits their coefficients.

    Attributes
    ----------
    labeling_is_random : bool
        True unless a test at `RANDOM_LABELING_LEVEL` finds that labeling depends on the data.
    folds : ndarray
        The folds over which learners are cross-fitted; empty where there is no learner.
    fitted : Contrast
        The fit under the sample's own weights.
    """

    def __init__(self, sample: Sample, models: Models, rng: np.random.Generator) -> None:
        self.sample, self.models = sample, models
        self.features = features = Features.of(sample)
        self.geometry = Geometry.of(features)
        self.coordinates = self.geometry.axes @ features.labeled
        self.labeling_is_random = random_labeling_p_value(features) >= RANDOM_LABELING_LEVEL
        self.folds = make_folds(sample, rng) if models.has_learner else np.empty(0, np.intp)
        self._floor = propensity_floor(sample)
        self._labeling = None if self.labeling_is_random else LabelingRegressions(features)
        self._logistic = None
        if sample.propensity is None and models.propensity is None:
            self._logistic = treatment_regression(features)
        propensities = self._assign(None, rng)
        self.outcome = self._choose_outcome(propensities[:, 1])
        self.fitted = self._contrast(None, sample.reward, propensities, rng)

    def perturbed(self, multipliers: Floats, rng: np.random.Generator) -> "Contrast":
        """Refit every model under multiplied weights.

        Residuals understate the noise at rows of high leverage. The hidden part is added back in
        proportion to ``multiplier - 1``, which leaves the resamples centred on the estimate.
        """
        restored = (1 - 1 / multipliers[: self.sample.n_labeled]) * self.hidden_noise
        propensities = self._assign(multipliers, rng)
        return self._contrast(multipliers, self.sample.reward + restored, propensities, rng)

    @cached_property
    def hidden_noise(self) -> Floats:
        """The part of each labeled row's noise that fitting takes out of its residual."""
        return self.outcome.hidden_noise(self.fitted.propensity)

    @property
    def propensity_model(self) -> Propensity | None:
        """The logistic propensity, unless it is known or cross-fitted."""
        return None if self._logistic is None else LogisticPropensity(self._logistic.fit())

    def _assign(self, multipliers: Floats | None, rng: np.random.Generator) -> Floats:
        """Return each labeled row's chance of each arm."""
        if self.sample.propensity is not None:
            return self.sample.propensity
        if self._logistic is None:
            weighted = replace(self.sample, weights=self._weights(multipliers))
            both = _learned_propensity(weighted, self, rng)
        else:
            both = LogisticPropensity(self._logistic.fit(multipliers))(self.features)
        return clip_propensity(both, self._floor)

    def _contrast(
        self,
        multipliers: Floats | None,
        reward: Floats,
        propensities: Floats,
        rng: np.random.Generator,
    ) -> "Contrast":
        weights = self._weights(multipliers)
        outcome = self.outcome.fit(reward, propensities[:, 1], weights, rng)
        labeling = None if self._labeling is None else partial(self._labeling.fit, multipliers)
        return Contrast(self.features, labeling, weights, reward, propensities, outcome)

    def _weights(self, multipliers: Floats | None) -> Floats:
        return self.sample.weights if multipliers is None else self.sample.weights * multipliers

    def _choose_outcome(
        self, propensity: Floats
    ) -> BuiltInOutcome | LinearOutcome | LearnedOutcome:
        if self.models.learns_outcome:
            return LearnedOutcome(self.features, self.models.outcome, self.folds)
        if self.models.outcome == "linear":
            return LinearOutcome(self.features)
        return BuiltInOutcome(self.features, self.geometry, propensity)


@dataclass(frozen=True, eq=False)
class Contrast:
    """Treatment against control, row by row, under one set of row weights.

    The `labeling` model is refitted only if a method asks for its weights.
    """

    features: Features
    labeling: Callable[[], Labeling] | None
    weights: Floats
    reward: Floats
    propensities: Floats
    outcome: OutcomeFit

    @property
    def propensity(self) -> Floats:
        """Each labeled row's chance of treatment."""
        return self.propensities[:, 1]

    @cached_property
    def scores(self) -> Floats:
        """The paper's ``V = (Y - baseline) (A - propensity) / (propensity (1 - propensity))``."""
        arm, propensity = self.features.sample.arm[: len(self.reward)], self.propensity
        residual = self.reward - self.outcome.baseline
        return residual * (arm - propensity) / (propensity * (1 - propensity))

    @cached_property
    def label_weights(self) -> Floats:
        """The labeled rows' weights, which sum to 1."""
        own = self.weights[: len(self.reward)]
        if self.labeling is None:
            return np.asarray(own / own.sum())
        return label_weights(self.labeling()(self.features), own)

    @property
    def shares(self) -> Floats:
        """All rows' weights, which sum to 1."""
        return np.asarray(self.weights / self.weights.sum())

    @property
    def scored_gains(self) -> Floats:
        """What treating each labeled row adds to a rule's value, by the scores."""
        return self.label_weights * self.scores

    @property
    def imputed_gains(self) -> Floats:
        """What treating each row adds to a rule's value, by the outcome model."""
        gains = self.shares
        gains *= self.outcome.imputed
        return gains

    @property
    def missed_gains(self) -> Floats:
        """What the scores say that the outcome model misses, on the labeled rows."""
        return self.label_weights * (self.scores - self.outcome.imputed[: len(self.reward)])


def _learned_propensity(sample: Sample, nuisances: Nuisances, rng: np.random.Generator) -> Floats:
    """Predict each fold's labeled rows by the classifier fitted on the other folds."""
    folds, n = nuisances.folds, sample.n_labeled
    fit = partial(_fit_classifier, nuisances.features, nuisances.models.propensity)
    both = np.empty((n, 2))
    for fold, model in enumerate(fit_by_fold(sample, folds, fit, rng=rng, n_jobs=1)):
        rows = np.flatnonzero(folds[:n] == fold)
        both[rows] = model(nuisances.features.on(sample.take(rows)))
    return both


def _fit_classifier(
    features: Features, learner: object, sample: Sample, rng: np.random.Generator
) -> Propensity:
    return fit_propensity(features.on(sample), learner, rng)
