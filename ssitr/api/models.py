"""Read the nuisance models that entry points take."""

from typing import Any

import numpy as np

from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.models.learners import Models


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
    if isinstance(outcome_model, str | None) and outcome_model in (None, "linear"):
        return Models(classifier, outcome_model)
    if not is_learner(outcome_model) or not hasattr(outcome_model, "predict"):
        kind = f"a {type(outcome_model).__name__}"
        shown = repr(outcome_model[:40]) if isinstance(outcome_model, str) else kind
        raise SsitrError(
            f"`outcome_model` is {shown}. Give None, 'linear', a scikit-learn estimator that "
            "predicts, or a mapping from each arm to its predictions."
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
    if is_classifier(learner) and sample.censoring:
        raise SsitrError(
            "`outcome_model` is a classifier, but a censored outcome is modelled as a number, "
            "whatever the estimand. Give a regressor."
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
