"""Each arm's mean reward given the covariates, for any number of arms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.models.features import Features
from ssitr.models.learners import expected_value, fit_learner
from ssitr.models.least_squares import least_squares
from ssitr.models.stepwise import Family, choose_terms
from ssitr.models.terms import Terms

Outcome: TypeAlias = Callable[[Floats], Floats]
"""Turns a matrix of features into mean rewards, in an array of shape (rows, arms)."""

MAIN_EFFECT_PRICE = 2.0
_ARM_PRICE = 2.0
_ROWS_PER_FREE_SLOPE = 5
_NO_TERMS = Terms(np.empty((0, 3), np.intp))


def fit_outcome(features: Features, model: Any, rng: np.random.Generator) -> Outcome:
    """Fit the built-in model (None), a linear model for each arm ("linear"), or a learner."""
    sample = features.sample
    x, n = features.labeled, sample.n_labeled
    arm, weights = sample.arm[:n], sample.weights[:n]
    if model is None:
        return _fit_flexible(x, sample.reward, arm, weights, sample.n_arms)
    if isinstance(model, str) or len(x) == 1:
        return fit_linear(features, sample.reward, weights)
    raw = features.raw(x)
    rows = [arm == a for a in range(sample.n_arms)]
    return _Learned(
        features, [fit_learner(model, raw[r], sample.outcome[r], weights[r], rng) for r in rows]
    )


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear combination of the features and `terms`, with a column for each arm."""

    terms: Terms
    coefficients: Floats

    def __call__(self, features: Floats) -> Floats:
        """Predict mean rewards."""
        return np.asarray(np.vstack([features, self.terms(features)]).T @ self.coefficients)


def fit_linear(features: Features, reward: Floats, weights: Floats) -> Regression:
    """Fit least squares on the features, within each arm."""
    sample = features.sample
    arm = sample.arm[: sample.n_labeled]
    fits = [
        least_squares(features.labeled, reward, weights * (arm == a)) for a in range(sample.n_arms)
    ]
    return Regression(_NO_TERMS, np.column_stack(fits))


def _fit_flexible(x: Floats, reward: Floats, arm: Ints, weights: Floats, n_arms: int) -> Regression:
    """Fit a main effect on all arms, then each arm's shrunken departure from it."""
    terms = Terms.candidates(x, reward)
    columns = np.vstack([x, terms(x)])
    fixed = np.vstack([x, arm == np.arange(1, n_arms)[:, None]])
    (main,) = choose_terms(fixed, [Family(columns[len(x) :], MAIN_EFFECT_PRICE)], reward, weights)
    used = np.r_[: len(x), len(x) + main]
    pooled = least_squares(np.vstack([columns[used], fixed[len(x) :]]), reward, weights)
    coefficients = np.zeros((len(columns), n_arms))
    coefficients[used] = pooled[: len(used), None]
    residual = reward - pooled[: len(used)] @ columns[used]
    for a in np.unique(arm):
        rows = arm == a
        coefficients[:, a] += _departure(columns[:, rows], len(x), residual[rows], weights[rows])
    kept = np.flatnonzero(coefficients[len(x) :].any(axis=1))
    return Regression(terms[kept], coefficients[np.r_[: len(x), len(x) + kept]])


def _departure(columns: Floats, n_linear: int, residual: Floats, weights: Floats) -> Floats:
    """Regress one arm's residuals, and shrink all but their mean by the James-Stein factor."""
    n_free = n_linear if len(residual) >= _ROWS_PER_FREE_SLOPE * n_linear else 1
    families = [
        Family(part, _ARM_PRICE) for part in np.split(columns[n_free:], [n_linear - n_free])
    ]
    linear, curved = choose_terms(columns[:n_free], families, residual, weights)
    used = np.r_[:n_free, n_free + linear, n_linear + curved]
    fit = least_squares(columns[used], residual, weights)
    fitted, mean = fit @ columns[used], np.average(residual, weights=weights)
    noise = float(weights @ (residual - fitted) ** 2) / max(len(residual) - len(used), 1)
    explained = max(float(weights @ (fitted - mean) ** 2), 1e-300)
    shrinkage = 1 - min((len(used) - 1) * noise, explained) / explained
    coefficients = np.zeros(len(columns))
    coefficients[used] = shrinkage * fit
    coefficients[0] += (1 - shrinkage) * mean
    return coefficients


@dataclass(frozen=True, eq=False)
class _Learned:
    features: Features
    models: list[Any]

    def __call__(self, features: Floats) -> Floats:
        raw, sample = self.features.raw(features), self.features.sample
        means = np.column_stack([expected_value(model, raw) for model in self.models])
        return sample.sign * means - sample.cost
