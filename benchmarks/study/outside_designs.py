"""Designs for treatment rules from the literature, and plasmodes on real covariates.

``draw(name, rng)`` gives a `Draw`: a training frame, a formula, and the true effect on a test set.
Higher outcomes are better. Names start with "A/" (published simulations), "B/" (public
semi-synthetic data) or "C/" (plasmodes). A "shifted" design charges a cost equal to the median
effect, so that there is a real decision. In a plasmode's name, m is the effect's mean and s its SD.

The designs of Nie and Wager were checked against the authors' code, and those of Zhao et al.
against third parties' code. Of the others, only zhou_1 was checked against a source.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
N_TEST = 4000


@dataclass(frozen=True)
class Draw:
    """One replicate.

    `effect` is the test rows' effect of arm 1 over arm 0, less `cost`. `propensity` is None where
    it is to be estimated.
    """

    data: pd.DataFrame
    formula: str
    test: pd.DataFrame
    effect: np.ndarray
    propensity: float | None = None
    cost: float = 0.0


def _draw(X, a, y, test, effect, propensity=None, cost=0.0) -> Draw:
    if isinstance(X, np.ndarray):
        names = [f"x{j + 1}" for j in range(X.shape[1])]
        X, test = pd.DataFrame(X, columns=names), pd.DataFrame(test, columns=names)
    data = X.reset_index(drop=True).assign(a=np.asarray(a, int), y=np.asarray(y, float))
    formula = "y ~ a | " + " + ".join(X.columns)
    effect = np.asarray(effect, float) - cost
    return Draw(data, formula, test.reset_index(drop=True), effect, propensity, cost)


def _median_cost(effect) -> float:
    """The median effect; the mean where over a quarter of the rows tie at the median."""
    median = np.median(effect)
    return float(np.mean(effect) if np.mean(effect == median) > 0.25 else median)


# A. Published simulations. Functions of the covariates take x, with x[1] the first column.


def _columns(X):
    return dict(enumerate(X.T, start=1))


def _simulate(rng, n, *, covariates, p, mean, effect, propensity=0.5, sd=1.0, shift=False):
    """Y = mean(x) + (A - 1/2) effect(x) + noise. A propensity that varies is left unknown."""
    X, test = covariates(rng, n, p), covariates(rng, N_TEST, p)
    x, truth = _columns(X), effect(_columns(test)) + np.zeros(N_TEST)
    known = None if callable(propensity) else propensity
    a = rng.random(n) < (known or propensity(x))
    y = mean(x) + (a - 0.5) * effect(x) + sd * rng.normal(size=n)
    return _draw(X, a, y, test, truth, known, _median_cost(truth) if shift else 0.0)


def _normal(rng, n, p):
    return rng.normal(size=(n, p))


def _unit(rng, n, p):
    return rng.random((n, p))


def _uniform(rng, n, p):
    return rng.uniform(-1, 1, (n, p))


def _plus(v):
    return np.maximum(v, 0)


_NIE_WAGER = {
    "A": {
        "covariates": _unit,
        "mean": lambda x: np.sin(np.pi * x[1] * x[2]) + 2 * (x[3] - 0.5) ** 2 + x[4] + x[5] / 2,
        "effect": lambda x: (x[1] + x[2]) / 2,
        "propensity": lambda x: np.clip(np.sin(np.pi * x[1] * x[2]), 0.1, 0.9),
    },
    "B": {
        "covariates": _normal,
        "mean": lambda x: _plus(np.maximum(x[1] + x[2], x[3])) + _plus(x[4] + x[5]),
        "effect": lambda x: x[1] + np.logaddexp(0, x[2]),
    },
    "C": {
        "covariates": _normal,
        "mean": lambda x: 2 * np.logaddexp(0, x[1] + x[2] + x[3]),
        "effect": lambda x: 1.0,
        "propensity": lambda x: expit(-x[2] - x[3]),
    },
    "D": {
        "covariates": _normal,
        "mean": lambda x: (_plus(x[1] + x[2] + x[3]) + _plus(x[4] + x[5])) / 2,
        "effect": lambda x: _plus(x[1] + x[2] + x[3]) - _plus(x[4] + x[5]),
        "propensity": lambda x: 1 / (1 + np.exp(-x[1]) + np.exp(-x[2])),
    },
}


def nie_wager(rng, n, setup, p=12, sd=1.0, shift=False) -> Draw:
    """Nie and Wager (2021), setups A to D."""
    return _simulate(rng, n, p=p, sd=sd, shift=shift, **_NIE_WAGER[setup])


def _signed(rng, n, p, mean, half_effect) -> Draw:
    """A trial that codes its arms as -1 and 1, so the effect is twice the coefficient."""
    return _simulate(
        rng, n, covariates=_uniform, p=p, mean=mean, effect=lambda x: 2 * half_effect(x)
    )


def _qian_mean(x):
    return 1 + 2 * x[1] + x[2] + x[3] / 2


def qian_murphy(rng, n, example, p=50) -> Draw:
    """Qian and Murphy (2011), examples 2 and 3."""
    half = {
        2: lambda x: 0.424 * (1 - x[1] - x[2]),
        3: lambda x: 0.446 * np.sign(x[1]) * (1 - x[1]) ** 2,
    }
    return _signed(rng, n, p, _qian_mean, half[example])


def zhao(rng, n, scenario, p=50) -> Draw:
    """Zhao et al. (2012), outcome weighted learning."""
    half = {
        1: lambda x: 0.442 * (1 - x[1] - x[2]),
        2: lambda x: x[2] - x[1] ** 2 / 4 - 1,
        3: lambda x: (0.5 - x[1] ** 2 - x[2] ** 2) * (x[1] ** 2 + x[2] ** 2 - 0.3),
        4: lambda x: 1 - x[1] ** 3 + np.exp(x[3] ** 2 + x[5]) + 0.6 * x[6] - (x[7] + x[8]) ** 2,
    }
    return _signed(rng, n, p, _qian_mean, half[scenario])


def zhou(rng, n, scenario, p=5) -> Draw:
    """Zhou et al. (2017), residual weighted learning: a line, a parabola and a circle."""
    half = {
        1: lambda x: 1.8 * (0.3 - x[1] - x[2]),
        2: lambda x: 1.3 * (x[2] - 2 * x[1] ** 2 + 0.3),
        3: lambda x: 3.8 * (0.8 - x[1] ** 2 - x[2] ** 2),
    }
    return _signed(rng, n, p, lambda x: 1 + x[1] + x[2] + 2 * x[3] + x[4] / 2, half[scenario])


# B. Public semi-synthetic data. The rows are split at random into training and test.


@cache
def _read(path) -> pd.DataFrame:
    return pd.read_csv(path)


def _split(rng, n, X, a, y, effect, shift, propensity=None) -> Draw:
    order = rng.permutation(len(X))
    train, test = order[:n], order[n : n + N_TEST]
    a, y, effect = map(np.asarray, (a, y, effect))
    cost = _median_cost(effect) if shift else 0.0
    return _draw(X.iloc[train], a[train], y[train], X.iloc[test], effect[test], propensity, cost)


def _instance(rng, n, X, table, k, shift) -> Draw:
    a = table["a"] if "a" in table else table[f"a_{k}"]
    return _split(rng, n, X, a, table[f"y_{k}"], table[f"mu1_{k}"] - table[f"mu0_{k}"], shift)


def ihdp(rng, n, shift=False) -> Draw:
    """One of the ten CEVAE replicates of IHDP, which has 747 rows."""
    table = _read(DATA / "ihdp.csv")
    k = rng.integers(1, 11)
    return _instance(rng, n, table.filter(regex=r"^x\d"), table, k, shift)


def acic(rng, n, shift=False) -> Draw:
    """One of causallib's ten instances of ACIC 2016: 4,802 rows, and 79 columns once coded."""
    X = pd.get_dummies(_read(DATA / "acic2016_x.csv"), drop_first=True, dtype=int)
    # Instances 2 and 3 have a constant effect, which a shift would leave at zero.
    k = rng.choice([k for k in range(1, 11) if not (shift and k in (2, 3))])
    return _instance(rng, n, X, _read(DATA / "acic2016_outcomes.csv"), k, shift)


# C. Plasmodes: real covariates, a baseline and propensity fitted to the real data, a made effect.


@dataclass(frozen=True)
class _Cohort:
    file: str
    outcome: str
    covariates: str
    r_squared: float
    events: float | None = None
    treatment: str | None = None  # Given where the study was observational


COHORTS = {
    "actg": _Cohort(
        "actg175_two_arm.csv", "cd496",
        "hemo homo drugs race gender str2 symptom age wtkg cd40 cd80", 0.4,
    ),
    "nhefs": _Cohort(
        "nhefs.csv", "wt82_71",
        "sex race age education smokeintensity smokeyrs exercise active wt71", 0.1,
        treatment="qsmk",
    ),
    "esti": _Cohort(
        "esti.csv", "anytest", "age male msm white partners imd_decile", 0.15, events=0.2,
    ),
}  # fmt: skip


def _standard(v):
    return (v - v.mean(axis=0)) / v.std(axis=0)


@cache
def _population(name):
    """Return the covariates, their z-scores, the baseline (log odds if binary), the propensity."""
    cohort = COHORTS[name]
    table = _read(DATA / cohort.file)
    X = pd.get_dummies(table[cohort.covariates.split()], drop_first=True, dtype=int)
    Z = _standard(X.to_numpy(float))
    linear = np.column_stack([np.ones(len(Z)), Z])
    basis = np.column_stack([linear, np.clip(Z[:, X.nunique() > 5], -3, 3) ** 2])
    y = table[cohort.outcome].to_numpy(float)
    seen = ~np.isnan(y)
    score = _standard(basis @ np.linalg.lstsq(basis[seen], y[seen], rcond=None)[0])
    propensity = np.full(len(Z), 0.5)
    if cohort.treatment:
        a, beta = table[cohort.treatment].to_numpy(float), np.zeros(linear.shape[1])
        for _ in range(20):
            propensity = expit(linear @ beta)
            hessian = linear.T * (propensity * (1 - propensity)) @ linear
            beta += np.linalg.solve(hessian, linear.T @ (a - propensity))
    if cohort.events is None:
        return X, Z, np.sqrt(cohort.r_squared) * score, propensity

    def log_odds(slope):
        level = brentq(lambda c: expit(c + slope * score).mean() - cohort.events, -20, 20)
        return level + slope * score

    variance = cohort.r_squared * cohort.events * (1 - cohort.events)
    return X, Z, log_odds(brentq(lambda s: expit(log_odds(s)).var() - variance, 0, 8)), propensity


def plasmode(rng, n, cohort, main, spread, dense=False) -> Draw:
    """The effect has mean +-`main` and SD `spread`, in outcome SDs (roughly so, if binary).

    It is linear (in the log odds, if binary) in two random covariates, or in all if `dense`.
    """
    X, Z, baseline, propensity = _population(cohort)
    spec, p = COHORTS[cohort], Z.shape[1]
    slopes = rng.normal(size=p) if dense else rng.permutation(p) < 2
    effect = rng.choice([-1, 1]) * main + spread * _standard(Z @ (slopes * rng.choice([-1, 1], p)))
    rows, test = rng.integers(len(Z), size=n), rng.permutation(len(Z))[:N_TEST]
    a = rng.random(n) < propensity[rows]
    if spec.events is None:
        noise = np.sqrt(1 - spec.r_squared) * rng.normal(size=n)
        y, truth = baseline[rows] + (a - 0.5) * effect[rows] + noise, effect[test]
    else:
        effect = effect / (np.sqrt(spec.events * (1 - spec.events)) * (1 - spec.r_squared))
        y = rng.random(n) < expit(baseline[rows] + (a - 0.5) * effect[rows])
        untreated = expit(baseline[test] - effect[test] / 2)
        truth = expit(baseline[test] + effect[test] / 2) - untreated
    return _draw(X.iloc[rows], a, y, X.iloc[test], truth, None if spec.treatment else 0.5)


def _designs():
    for setup in "ABCD":
        yield f"A/nie_{setup}", partial(nie_wager, setup=setup)
        yield f"A/nie_{setup}_sd3", partial(nie_wager, setup=setup, sd=3.0)
    yield "A/nie_A_shifted", partial(nie_wager, setup="A", shift=True)
    for k in (1, 2, 3, 4):
        yield f"A/zhao_{k}", partial(zhao, scenario=k)
    for k in (1, 2, 3):
        yield f"A/zhou_{k}", partial(zhou, scenario=k)
    yield "A/zhou_1_p50", partial(zhou, scenario=1, p=50)
    for k in (2, 3):
        yield f"A/qian_{k}_p50", partial(qian_murphy, example=k)
        yield f"A/qian_{k}_p5", partial(qian_murphy, example=k, p=5)
    for design in (ihdp, acic):
        yield f"B/{design.__name__}", design
        yield f"B/{design.__name__}_shifted", partial(design, shift=True)
    for cohort in COHORTS:
        yield f"C/{cohort}_m0.2_s0", partial(plasmode, cohort=cohort, main=0.2, spread=0)
        for main, spread in ((0.3, 0.1), (0.15, 0.15), (0, 0.15), (0.1, 0.3)):
            for form in ("sparse", "dense"):
                design = partial(plasmode, cohort=cohort, main=main, spread=spread)
                yield f"C/{cohort}_m{main}_s{spread}_{form}", partial(design, dense=form == "dense")


DESIGNS: dict[str, Callable[[np.random.Generator, int], Draw]] = dict(_designs())


def draw(name, rng) -> Draw:
    return DESIGNS[name](rng, 2000 if "acic" in name else 500)
