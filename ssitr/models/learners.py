"""Fit a user's scikit-learn estimator: cloned, seeded and weighted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.errors import SsitrError

_REFUSALS = (ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True)
class Models:
    """The user's choice of nuisance models.

    Attributes
    ----------
    propensity : scikit-learn classifier or None
        None is the built-in model, or the known propensity where the sample has one.
    outcome : scikit-learn estimator, "linear" or None
        None is the built-in model.
    names : tuple of str
        The columns that an estimator gets.
    """

    propensity: Any = None
    outcome: Any = None
    names: tuple[str, ...] | None = None

    @property
    def learns_outcome(self) -> bool:
        """Whether the outcome model is a scikit-learn estimator."""
        return not isinstance(self.outcome, str | None)

    @property
    def classifies_outcome(self) -> bool:
        """Whether the outcome model is a classifier, which cannot be fitted to imputations."""
        return hasattr(self.outcome, "predict_proba")

    @property
    def prefer(self) -> str:
        """The kind of worker that suits these models; scikit-learn mostly holds the GIL."""
        return "processes" if self.learns_outcome else "threads"


@dataclass(frozen=True, eq=False)
class FittedLearner:
    """A fitted estimator, and its column names if it takes a frame."""

    estimator: Any
    names: Sequence[str] | None = None


def fit_learner(
    learner: Any,
    x: Floats,
    y: Floats | Ints,
    weights: Floats,
    rng: np.random.Generator,
    names: Sequence[str] | None = None,
) -> FittedLearner:
    """Fit a seeded clone of `learner`.

    It gets `x` as an array. If it refuses that, as one that selects columns by name does, it gets
    a frame with these `names`.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> x, y = np.array([[0.0], [1], [2]]), np.array([1.0, 3, 5])
    >>> model = fit_learner(LinearRegression(), x, y, np.ones(3), np.random.default_rng(0))
    >>> expected_value(model, np.array([[3.0]])).round(6)
    array([7.])
    """
    from sklearn.base import clone, is_classifier
    from sklearn.dummy import DummyClassifier

    from ssitr.models.weighted_learner import fit_weighted

    model = DummyClassifier() if is_classifier(learner) and np.ptp(y) == 0 else clone(learner)
    _seed(model, rng)
    seed, scaled = int(rng.integers(2**31)), weights / weights.mean() if np.ptp(weights) else None

    def fit(names: Sequence[str] | None) -> FittedLearner:
        return FittedLearner(fit_weighted(clone(model), _table(x, names), y, scaled, seed), names)

    with _calling(model, names):
        if names is not None:
            with suppress(*_REFUSALS):
                return fit(None)
        return fit(names)


def expected_value(model: FittedLearner, x: Floats) -> Floats:
    """Return a regressor's prediction, or a classifier's mean of its classes."""
    from sklearn.base import is_classifier

    estimator, table = model.estimator, _table(x, model.names)
    with _calling(estimator, model.names):
        if is_classifier(estimator):
            return np.asarray(estimator.predict_proba(table) @ estimator.classes_, float)
        return np.asarray(estimator.predict(table), float).ravel()


def class_probabilities(model: FittedLearner, x: Floats, n_classes: int) -> Floats:
    """Return each row's probability of the classes 0, 1, ...; it is 0 for one never seen."""
    probabilities = np.zeros((len(x), n_classes))
    with _calling(model.estimator, model.names):
        seen = np.asarray(model.estimator.classes_, np.intp)
        probabilities[:, seen] = model.estimator.predict_proba(_table(x, model.names))
    return probabilities


def _table(x: Floats, names: Sequence[str] | None) -> Any:
    return x if names is None else nw.from_numpy(x, list(names), backend="pandas").to_native()


def _seed(setting: Any, rng: np.random.Generator) -> None:
    """Seed each unseeded estimator and splitter, at any depth and in any grid of settings."""
    if isinstance(setting, type):
        return
    if hasattr(setting, "random_state") and setting.random_state is None:
        setting.random_state = int(rng.integers(2**31))
    inner = setting.get_params(deep=False) if hasattr(setting, "get_params") else setting
    if isinstance(inner, dict | list | tuple):
        for value in inner.values() if isinstance(inner, dict) else inner:
            _seed(value, rng)


@contextmanager
def _calling(estimator: Any, names: Sequence[str] | None) -> Iterator[None]:
    """Turn metadata routing off, so that it changes no result, and explain any refusal."""
    from sklearn import config_context

    try:
        with config_context(enable_metadata_routing=False):
            yield
    except _REFUSALS as error:
        listed = "" if names is None else f" ({', '.join(names[:12])}{', ...' * (len(names) > 12)})"
        raise SsitrError(
            f"The {type(estimator).__name__} refused its data: {str(error).rstrip('.')}. A learner "
            f"gets the formula's columns and then those of `adjust`{listed}, and only some folds' "
            "rows (of one arm, for an outcome model). Select among those columns by position or "
            "name, choose settings that suit those rows, or use the built-in model."
        ) from error
