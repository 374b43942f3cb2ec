"""Other estimators of each row's effect: R-learners, and grf's forests."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

FOLDS = KFold(5, shuffle=True, random_state=0)


def r_learner(penalty, x, a, y, test, propensity=None):
    """The R-learner of Nie and Wager (2021), with a "ridge" or "lasso" penalty.

    Penalties are chosen by cross-validation, the outcome and propensity are predicted out of
    fold, and the constant effect is not penalised.
    """
    scaler = StandardScaler().fit(x)
    x, test, a, y = scaler.transform(x), scaler.transform(test), np.asarray(a), np.asarray(y)
    if penalty == "ridge":
        fixed, tuned = Ridge, RidgeCV(np.logspace(-1, 6, 36))
    else:
        fixed, tuned = Lasso, LassoCV(cv=FOLDS, max_iter=10_000)
    y = y - cross_val_predict(fixed(tuned.fit(x, y).alpha_, max_iter=10_000), x, y, cv=FOLDS)
    a = a - (propensity or _propensity(x, a))
    products = a[:, None] * x
    constant, centre = a @ y / (a @ a), a @ products / (a @ a)
    tuned.set_params(fit_intercept=False).fit(products - np.outer(a, centre), y - a * constant)
    return constant + (test - centre) @ tuned.coef_


def _propensity(x, a):
    models = [LogisticRegression(C=c, max_iter=1000) for c in np.logspace(-4, 1, 6)]
    fits = [cross_val_predict(m, x, a, cv=FOLDS, method="predict_proba")[:, 1] for m in models]
    return min(fits, key=lambda fitted: log_loss(a, fitted))


def grf(call, data, test):
    """Return the effects on `test` of the forest that the R expression `call` grows.

    It sees the columns of `data`, and those that `test` shares as the matrix X.
    """
    process = _r_process()
    with TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        print(folder, call, sep="\n", file=process.stdin, flush=True)
        if process.stdout.readline().strip() != "done":
            raise RuntimeError(f"R stopped in {call}")
        return np.loadtxt(Path(folder, "effect.txt"))


@cache
def _r_process():
    """One R process serves every data set, and ends when its input closes."""
    command = ["Rscript", Path(__file__).with_name("forests.R")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
