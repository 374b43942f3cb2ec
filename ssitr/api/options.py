"""Checks of the arguments that entry points share."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from ssitr.arrays import Seed
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.nuisance.learners import Models


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    """Return a whole number within bounds; 2.0 counts as 2, since R sends it so."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if least <= number <= most and number.is_integer():
            return int(number)
    raise SsitrError(f"`{name}` is {value!r}. Give a whole number from {least} to {most:,}.")


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise SsitrError(f"`{name}` is {value!r}. Choose from {', '.join(map(repr, choices))}.")
    return value


def worker_count(n_jobs: Any) -> int | None:
    """Return `n_jobs` as joblib takes it: None for all cores, or a non-zero whole number."""
    if n_jobs is None:
        return None
    if n_jobs == 0:
        raise SsitrError("`n_jobs` is 0. Give a number of cores, or None for all of them.")
    return whole_number(n_jobs, "n_jobs", -4096, 4096)


def generator(rng: Seed) -> np.random.Generator:
    """Return a random generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise SsitrError(
            f"`rng` is {rng!r}. Give a non-negative integer, a NumPy Generator, or None."
        ) from error


def is_learner(value: Any) -> bool:
    """Say whether an argument is meant as a scikit-learn estimator."""
    return hasattr(value, "get_params")


def nuisance_models(propensity: Any, outcome_model: Any, sample: Sample) -> Models:
    """Check the nuisance arguments, and copy any estimators in them."""
    classifier = _copy(propensity, "propensity") if is_learner(propensity) else None
    if classifier is not None and not hasattr(classifier, "predict_proba"):
        raise SsitrError(
            f"`propensity` is a {type(classifier).__name__}, which has no predict_proba. "
            "Give a classifier that predicts probabilities."
        )
    if outcome_model is None or outcome_model == "linear":
        return Models(classifier, outcome_model)
    if not is_learner(outcome_model):
        raise SsitrError(
            f"`outcome_model` is {outcome_model!r}. Give None, 'linear' or a scikit-learn estimator."
        )
    return Models(classifier, _outcome_learner(outcome_model, sample))


def _outcome_learner(learner: Any, sample: Sample) -> Any:
    from sklearn.base import is_classifier

    learner = _copy(learner, "outcome_model")
    if is_classifier(learner) and not hasattr(learner, "predict_proba"):
        raise SsitrError(
            f"`outcome_model` is a {type(learner).__name__}, which has no predict_proba. "
            "Give a regressor, or a classifier that predicts probabilities."
        )
    if is_classifier(learner) and not np.isin(sample.outcome, (0, 1)).all():
        raise SsitrError(
            "`outcome_model` is a classifier, but the outcome has values other than 0 and 1. "
            "Give a regressor, or code a binary outcome as 0 and 1."
        )
    return learner


def _copy(learner: Any, name: str) -> Any:
    from sklearn.base import clone

    if isinstance(learner, type):
        raise SsitrError(f"`{name}` is a class. Give an instance: {learner.__name__}().")
    return clone(learner)
