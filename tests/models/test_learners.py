import pickle

import numpy as np
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    RandomForestRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from ssitr.errors import SsitrError
from ssitr.models.learners import class_probabilities, expected_value, fit_learner

N = 400
NAMES = ["age", "dose", "site[T.b]"]
X, NOISE = np.random.default_rng(0).normal(size=(N, 3)), np.random.default_rng(1).normal(size=N)
COIN, EQUAL = (NOISE > 0).astype(int), np.ones(N)


def fit(learner, y, weights=EQUAL, names=None, seed=0):
    return fit_learner(learner, X, y, weights, np.random.default_rng(seed), names)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "learner",
    [
        scaled(scaled(Ridge())),
        KNeighborsRegressor(30),
        GridSearchCV(scaled(Ridge()), {"ridge__alpha": [1, 9]}, scoring="neg_mean_squared_error"),
        scaled(RandomizedSearchCV(LogisticRegression(), {"C": [0.1, 1]}, n_iter=2, cv=2)),
        StackingRegressor([("a", scaled(Ridge())), ("b", KNeighborsRegressor()), ("c", "drop")]),
        StackingClassifier([("a", scaled(LinearSVC()))], scaled(LogisticRegression()), cv=2),
        VotingRegressor([("a", scaled(Ridge())), ("b", LassoCV())]),
        CalibratedClassifierCV(scaled(LinearSVC()), cv=2),
        TransformedTargetRegressor(scaled(Ridge()), transformer=StandardScaler()),
    ],
    ids=lambda learner: type(learner).__name__,
)
@pytest.mark.filterwarnings("error")
def test_weights_reach_every_part(learner, routing):
    weights = 1.0 + 3 * COIN
    with sklearn.config_context(enable_metadata_routing=routing):
        model = pickle.loads(pickle.dumps(fit(learner, COIN, weights)))
        mean = expected_value(model, X).mean()
    assert mean == pytest.approx(np.average(COIN, weights=weights), abs=0.04)


@pytest.mark.parametrize("spread", [0.01, 0.99])
def test_weights_leak_no_row_across_the_folds_of_a_search(spread):
    folds = KFold(shuffle=True)
    search = GridSearchCV(
        KNeighborsClassifier(), {"n_neighbors": [1, 99]}, scoring="accuracy", cv=folds
    )
    weights = np.random.default_rng(2).uniform(1 - spread, 1 + spread, N) ** 2
    assert fit(search, COIN, weights).estimator.best_score_ < 0.58


def test_nearly_equal_weights_change_next_to_nothing():
    weights = np.random.default_rng(2).uniform(0.99, 1.01, N)
    plain, weighted = (fit(KNeighborsRegressor(), NOISE, given) for given in (EQUAL, weights))
    assert np.mean(expected_value(plain, X) != expected_value(weighted, X)) < 0.05


@pytest.mark.parametrize(
    "learner",
    [
        LassoCV(cv=KFold(shuffle=True)),
        StackingRegressor([("a", Ridge())], cv=KFold(shuffle=True)),
        GridSearchCV(Pipeline([("last", Ridge())]), {"last": [RandomForestRegressor(2)]}, cv=2),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_the_seed_decides_the_fit_and_the_learner_is_untouched(learner):
    before, y = repr(learner), np.random.default_rng(0).normal(size=4 * N)[-N:]
    fits = [expected_value(fit(learner, y, seed=seed), X).std() for seed in [0, 1, 2, 3] * 2]
    assert fits[:4] == fits[4:]
    assert len(set(fits)) > 1
    assert repr(learner) == before


@pytest.mark.parametrize("weights", [EQUAL, 1.0 + COIN])
@pytest.mark.parametrize(
    "select",
    [
        make_column_transformer(("passthrough", ["dose"])),
        make_column_transformer(("passthrough", [1])),
        FunctionTransformer(lambda x: x[["dose"]]),
        FunctionTransformer(lambda x: x[:, [1]]),
    ],
)
def test_columns_are_selected_by_name_or_position(select, weights):
    search = GridSearchCV(make_pipeline(select, LinearRegression()), {})
    y = X[:, 0] + X[:, 1]
    slope, intercept = np.polyfit(X[:, 1], y, 1, w=weights**0.5)
    model = fit(search, y, weights, NAMES)
    assert expected_value(model, X[:5]) == pytest.approx(intercept + slope * X[:5, 1])


def test_a_wrong_name_is_refused_with_the_right_ones():
    learner = make_pipeline(make_column_transformer(("passthrough", ["site"])), Ridge())
    with pytest.raises(SsitrError, match=r"age, dose, site\[T.b\]"):
        fit(learner, NOISE, names=NAMES)


@pytest.mark.parametrize(("y", "seen"), [(2 * COIN, [1, 0, 1]), (EQUAL, [0, 1, 0])])
def test_a_class_never_seen_has_no_probability(y, seen):
    probabilities = class_probabilities(fit(LogisticRegression(), y), X, 3)
    assert probabilities.any(axis=0).tolist() == seen
    assert probabilities.sum(axis=1) == pytest.approx(1)
