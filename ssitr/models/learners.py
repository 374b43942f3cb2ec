"""Fit a user's scikit-learn estimator: cloned, seeded and weighted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ssitr.arrays import Floats
from ssitr.errors import SsitrError


@dataclass(frozen=True)
class Models:
    """The user's choice of nuisance models.

    Attributes
    ----------
    propensity : scikit-learn classifier or None
        None is the built-in model, or the known propensity where the sample has one.
    outcome : scikit-learn estimator, "linear" or None
        None is the built-in model.
    """

    propensity: Any = None
    outcome: Any = None

    @property
    def learns_outcome(self) -> bool:
        """Whether the outcome model is a scikit-learn estimator."""
        return not isinstance(self.outcome, str | None)

    @property
    def has_learner(self) -> bool:
        """Whether either model is a scikit-learn estimator, which must be cross-fitted."""
        return self.learns_outcome or self.propensity is not None

    @property
    def prefer(self) -> str:
        """The kind of worker that suits these models; scikit-learn mostly holds the GIL."""
        return "processes" if self.has_learner else "threads"


@contextmanager
def explaining_refusals(model: Any) -> Iterator[None]:
    """Say what a learner was given, where it refuses that."""
    try:
        yield
    except ValueError as error:
        raise SsitrError(
            f"The {type(model).__name__} refused its data: {str(error).rstrip('.')}. A learner "
            "gets an array with no column names, the formula's columns and then those of "
            "`adjust`, and only some folds' rows (of one arm, for an outcome model). Select "
            "columns by position, choose settings that suit those rows, or use the built-in model."
        ) from error


def fit_learner(
    learner: Any, x: Floats, y: np.ndarray[Any, Any], weights: Floats, rng: np.random.Generator
) -> Any:
    """Return a fitted clone; one that takes no weights gets rows drawn in proportion to them."""
    from sklearn.base import clone, is_classifier
    from sklearn.dummy import DummyClassifier

    model = clone(learner)
    params = model.get_params()
    unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
    model.set_params(**{key: int(rng.integers(2**31)) for key in unseeded})
    keyword = _weight_keyword(model)
    options = {}
    if np.ptp(weights) > 0 and keyword:
        options[keyword] = weights / weights.mean()
    elif np.ptp(weights) > 0:
        rows = rng.choice(len(y), len(y), p=weights / weights.sum())
        x, y = x[rows], y[rows]
    if is_classifier(model) and np.ptp(y) == 0:
        return DummyClassifier().fit(x, y)
    with explaining_refusals(model):
        return model.fit(x, y, **options)


def expected_value(model: Any, x: Floats) -> Floats:
    """Return a regressor's prediction, or a classifier's mean of its classes."""
    from sklearn.base import is_classifier

    with explaining_refusals(model):
        if is_classifier(model):
            return np.asarray(model.predict_proba(x) @ model.classes_, float)
        return np.asarray(model.predict(x), float).ravel()


def _weight_keyword(model: Any) -> str | None:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None
