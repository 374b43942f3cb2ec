"""The built-in outcome model on one sample, ready to be refitted under new row weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ssitr.arrays import Floats
from ssitr.models.features import Features
from ssitr.models.least_squares import gram, inverse, least_squares, wald_statistic
from ssitr.rules.linear.choice import choose_effect_model
from ssitr.rules.linear.effect import FittedEffect
from ssitr.rules.linear.geometry import Geometry
from ssitr.rules.linear.outcomes import unfitted
from ssitr.runtime.lazy import cached_property

_CONFOUNDING_LEVEL = 0.02
_SEARCH_COST = 1.5


class BuiltInOutcome:
    """An `EffectModel` whose terms are chosen once, with the baseline of least variance.

    Weights ``|A - propensity|`` guard its fit against a wrong main effect, and cost precision.
    Where the main effect shows no sign of being wrong, their square root costs a quarter as much.

    Attributes
    ----------
    arm, coordinates, design : ndarray
        The labeled rows' treatments, their coordinates in the geometry, and the model's columns.
    working : Working
        The model as least squares. A logistic refit is one Newton step from the estimate.
    """

    def __init__(self, features: Features, geometry: Geometry, propensity: Floats) -> None:
        self.features, sample = features, features.sample
        self.arm: Floats = sample.arm[: sample.n_labeled].astype(float)
        own = sample.weights[: sample.n_labeled]
        overlap = np.abs(self.arm - propensity)
        self.model = model = choose_effect_model(features, geometry, own * overlap)
        self.design = model.design(features.labeled, self.arm - 0.5)
        self.coordinates = geometry.axes @ features.labeled
        taper = model.index.taper(self.coordinates)
        self.working = model.response.linearised(sample, self.design, own * overlap * taper)
        self._precision = taper * self.working.precision
        self._fully_guarded = len(model.main_curves) > 0 or self._is_confounded(propensity)
        weights = self.row_weights(own, propensity)
        self._estimate = least_squares(self.design, self.working.target(sample.reward), weights)
        self._predicted = self._estimate @ self.design
        self._influence = inverse(gram(self.design, weights)) @ self.design

    def row_weights(self, weights: Floats, propensity: Floats) -> Floats:
        """Return the labeled rows' weights in the least-squares fit."""
        overlap = np.abs(self.arm - propensity)
        guard = overlap if self._fully_guarded else np.sqrt(overlap)
        return np.asarray(weights[: len(guard)] * guard * self._precision)

    def fit(
        self, reward: Floats, propensity: Floats, weights: Floats, rng: np.random.Generator
    ) -> "_Refit":
        """Refit the coefficients, by one Newton step from the estimate."""
        residual = self.working.target(reward) - self._predicted
        step = self._influence @ (self.row_weights(weights, propensity) * residual)
        return _Refit(self, FittedEffect(self.model, self._estimate + step), propensity)

    def hidden_noise(self, propensity: Floats) -> Floats:
        """Return the part of each row's noise that fitting takes out of its residual.

        A chosen term hides more than a fixed one, since it was picked for fitting the noise.
        """
        sample, working = self.features.sample, self.working
        weights = self.row_weights(sample.weights, propensity)
        residual = working.target(sample.reward) - self._predicted
        leverage = weights * np.einsum("ji,ji->i", self.design, self._influence)
        search = 1 + _SEARCH_COST * self.model.n_chosen / sample.n_labeled
        return (search * unfitted(residual, leverage) - residual) / working.scale

    def labeled_means(self, fit: FittedEffect) -> Floats:
        """Return each arm's mean rewards on the labeled rows."""
        return fit.means(self._labeled_columns)

    def impute(self, fit: FittedEffect) -> Floats:
        """Return the effect of treatment on all rows."""
        if self.features.is_held:
            return fit.contrast(self._shared_columns)
        return self.features.impute(lambda x: fit.contrast(self.model.contrast_columns(x)))

    def _is_confounded(self, propensity: Floats) -> bool:
        """Test for what would bias an unguarded fit: the propensity times the rule's columns."""
        sample = self.features.sample
        tilted = propensity * self.coordinates
        weights = sample.weights[: sample.n_labeled] * self._precision
        both = np.vstack([self.design, tilted])
        tested, target = np.arange(len(self.design), len(both)), self.working.target(sample.reward)
        statistic = wald_statistic(both, tested, target, weights)
        return bool(chdtrc(len(tilted), statistic) < _CONFOUNDING_LEVEL)

    @cached_property
    def _labeled_columns(self) -> Floats:
        return self.model.design(self.features.labeled, 1.0)

    @cached_property
    def _shared_columns(self) -> Floats:
        return self.model.contrast_columns(self.features.shared(slice(None)))


@dataclass(frozen=True, eq=False)
class _Refit:
    """An `OutcomeFit` that predicts only if asked, as a rule on the index never does."""

    outcome: BuiltInOutcome
    model: FittedEffect
    propensity: Floats

    @cached_property
    def baseline(self) -> Floats:
        control, treated = self.outcome.labeled_means(self.model)
        return np.asarray(treated + self.propensity * (control - treated))

    @cached_property
    def imputed(self) -> Floats:
        return self.outcome.impute(self.model)
