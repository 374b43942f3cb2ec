"""Pass row weights through scikit-learn's pipelines, searches and ensembles."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ssitr.arrays import Floats, Ints

_ENSEMBLES = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)


def fit_weighted(model: Any, x: Any, y: Any, weights: Floats | None, seed: int) -> Any:
    """Fit `model` in place; a part that takes no weights gets rows in proportion to them.

    Those rows are drawn inside each fold of a search or a stack, so no row is both fitted and
    held out.
    """
    if weights is None:
        return model.fit(x, y)
    last, keyword = model, ""
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        keyword += f"{name}__"
    if _wrap_parts(last, seed) or has_fit_parameter(last, "sample_weight"):
        return model.fit(x, y, **{f"{keyword}sample_weight": weights})
    rows = _systematic_sample(weights, np.random.default_rng(seed))
    return model.fit(x.take(rows, axis=0), y.take(rows, axis=0))


class _Weighted(BaseEstimator):  # type: ignore[misc]
    """Stands for an estimator in every way, and takes `sample_weight`."""

    def __init__(self, estimator: Any, seed: int) -> None:
        self.estimator, self.seed = estimator, seed

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        self.fitted_ = fit_weighted(clone(self.estimator), X, y, sample_weight, self.seed)
        return self

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(vars(self).get("fitted_", vars(self).get("estimator")), name)


def _wrap_parts(model: Any, seed: int) -> bool:
    """Let the parts of a search or an ensemble take weights, and say whether it is one."""

    def wrap(part: Any) -> Any:
        return part if isinstance(part, str | None) else _Weighted(part, seed)

    is_search = hasattr(model, "param_grid") or hasattr(model, "param_distributions")
    if is_search or isinstance(model, CalibratedClassifierCV):
        model.estimator = wrap(model.estimator)
    elif isinstance(model, TransformedTargetRegressor):
        model.regressor = wrap(model.regressor)
    elif isinstance(model, _ENSEMBLES):
        model.estimators = [(name, wrap(part)) for name, part in model.estimators]
        if hasattr(model, "final_estimator"):
            model.final_estimator = wrap(model.final_estimator)
    else:
        return False
    return True


def _systematic_sample(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return rows in order, each as often as its weight over the mean, rounded up or down."""
    points = (np.arange(len(weights)) + rng.random()) * weights.mean()
    return np.asarray(np.searchsorted(weights.cumsum()[:-1], points, side="right"))
