"""Trials and health records as they come: censoring, missing covariates, surrogates and labels.

A design's name begins with its table, so ``--designs ^surrogate`` runs one of them.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import ssitr
from benchmarks.study.regret import regret
from benchmarks.study.runner import fit

COVARIATES = [f"x{j}" for j in range(1, 6)]
TERMS = f"a | {' + '.join(COVARIATES)}"
HORIZON, TEST_ROWS, TRUTH_ROWS = 4, 20_000, 400_000
LABELS, FURTHER = 300, (300, 1200)


def patients(n, rng):
    rows = pd.DataFrame(rng.normal(size=(n, len(COVARIATES))), columns=COVARIATES)
    return rows.assign(a=rng.integers(2, size=n))


def times(predictor, shape, rng):
    """Draw Weibull times, whose hazards are proportional only where `shape` is constant."""
    return HORIZON * (rng.exponential(size=len(predictor)) * np.exp(predictor)) ** (1 / shape)


def survival_times(rows, case, rng):
    shape = np.exp(0.8 * np.tanh(2 * rows["x1"])) if case == "survival model wrong" else 1
    time = times(0.8 * rows["x1"] + rows["a"] * (0.2 + 0.5 * rows["x2"]) - 0.3, shape, rng)
    return np.ceil(time) if case == "ties" else time


def censored(case, estimand, rng, n=1000):
    """Value a fixed rule, where the patients who would do well drop out sooner."""
    rows = patients(n, rng)
    shape = np.exp(-0.8 * np.tanh(2 * rows["x1"])) if case == "censoring model wrong" else 1
    end = times(0.6 - 0.7 * np.tanh(rows["x1"]) - 0.4 * rows["a"], shape, rng)
    time, end = survival_times(rows, case, rng), np.ceil(end) if case == "ties" else end
    rows = rows.assign(time=np.minimum(time, end), event=time <= end, rule=1 * (rows["x2"] > 0))
    options = {"horizon": HORIZON, "estimand": estimand, "rng": rng, "n_jobs": 1}
    value = ssitr.evaluate(f"Surv(time, event) ~ {TERMS}", rows, "rule", **options)
    return errors(value, true_survival(case, estimand))


@cache
def true_survival(case, estimand):
    everyone, truth = patients(TRUTH_ROWS, np.random.default_rng(0)), {}
    for name, arm in {"rule": 1 * (everyone["x2"] > 0), "all 0": 0, "all 1": 1}.items():
        time = survival_times(everyone.assign(a=arm), case, np.random.default_rng(1))
        truth[name] = np.mean(np.minimum(time, HORIZON) if estimand == "rmst" else time > HORIZON)
    return truth


def errors(value, truth):
    value, truth = value.loc[list(truth)], pd.Series(truth)
    covered = (value["lower"] <= truth) & (truth <= value["upper"])
    return {"coverage": covered.mean(), "bias": ((value["value"] - truth) / value["se"]).mean()}


def effect_of(rows):
    return 0.3 * (rows["x1"] - rows["x2"] + 0.5 * rows["x3"]).to_numpy()


def trial(n, rng, correlation=0.0):
    """Draw a trial whose surrogate has this correlation with the outcome."""
    rows = patients(n, rng)
    y = 0.4 * (rows["x1"] + rows["x4"]) + (rows["a"] - 0.5) * effect_of(rows) + rng.normal(size=n)
    error = np.sqrt(1 - correlation**2) * rng.normal(size=n)
    return rows.assign(y=y, s=correlation * y / y.std() + error)


def with_gaps(rows, case, rng):
    """Remove a fifth of each covariate, at random or mostly where it is high."""
    chance = 0.2 if case == "at random" else expit(2 * rows[COVARIATES] - 2.25)
    return rows.assign(**rows[COVARIATES].mask(rng.random((len(rows), len(COVARIATES))) < chance))


def missing(case, rng, n=1000):
    """Each way of handling gaps must decide for all patients; the others fill in the mean."""
    data, full = with_gaps(trial(n, rng), case, rng), patients(TEST_ROWS, rng)
    test, effect, means = with_gaps(full, case, rng), effect_of(full), data[COVARIATES].mean()
    kept, dropped, filled = (
        fit("fit", f"y ~ {TERMS}", rows, rng) for rows in (data, data.dropna(), data.fillna(means))
    )
    truth = {"rule": np.mean((kept.predict(test) - 0.5) * effect), "all 0": 0, "all 1": 0}
    return errors(kept.value(), truth) | {
        "regret": regret(kept.predict(test), effect),
        "complete cases": regret(dropped.predict(test.fillna(means)), effect),
        "mean imputation": regret(filled.predict(test.fillna(means)), effect),
    }


def labeled(rows, n):
    return rows.assign(y=rows["y"].where(np.arange(len(rows)) < n))


def surrogate(correlation, labeling, rng):
    rows, test = trial(11 * LABELS, rng, float(correlation)), patients(TEST_ROWS, rng)
    priority = rng.logistic(size=len(rows)) + (labeling == "by the surrogate") * np.tanh(rows["s"])
    data, effect, found = labeled(rows.iloc[np.argsort(-priority)], LABELS), effect_of(test), {}
    for suffix, surrogates in {" without": None, "": "s"}.items():
        rule = fit("fit", f"y ~ {TERMS}", data, 0, surrogates=surrogates)
        value, arms = rule.value(), rule.predict(test)
        found |= {
            f"regret{suffix}": regret(arms, effect),
            f"variance{suffix}": np.mean(value["gain_se"].iloc[2:] ** 2),
        }
    return found | errors(value, {"rule": np.mean((arms - 0.5) * effect), "all 0": 0, "all 1": 0})


def labels(method, surrogates, rng):
    rows, found = trial(11 * LABELS, rng, 0.9), {}
    options = {"surrogates": "s" if surrogates == "with a surrogate" else None}
    plan = fit(method, f"y ~ {TERMS}", labeled(rows, LABELS), 0, **options).plan_labels(FURTHER)
    for further, forecast in plan.iterrows():
        value = fit(method, f"y ~ {TERMS}", labeled(rows, LABELS + further), 0, **options).value()
        found[f"forecast {further}"] = forecast["gain_se"]
        found[f"actual {further}"] = value.loc[forecast["against"], "gain_se"]
    return found


TABLES = {"censored": censored, "missing": missing, "surrogate": surrogate, "labels": labels}
DESIGNS = [
    *(
        f"censored/{case}, {estimand}"
        for case in ("both right", "survival model wrong", "censoring model wrong", "ties")
        for estimand in ("rmst", "survival")
    ),
    *(f"missing/{case}" for case in ("at random", "by its own value")),
    *(f"surrogate/{case}" for case in ("0.9, at random", "0, at random", "0.9, by the surrogate")),
    *(f"labels/{m}, {s} a surrogate" for m in ("fit", "fit_tree") for s in ("with", "without")),
]


def measure(name, method, rng):
    table, case = name.split("/")
    return [TABLES[table](*case.split(", "), rng)]


def tables(records):
    for table, runs in records.groupby(records["design"].str.split("/").str[0], sort=False):
        runs = runs.drop(columns=["method", "seed", "error", "seconds"]).dropna(axis=1, how="all")
        means = runs.groupby("design", sort=False).mean()
        if table == "surrogate":
            for name in ("variance", "regret"):
                means[f"{name} over without"] = means.pop(name) / means.pop(f"{name} without")
        for further in FURTHER if table == "labels" else ():
            forecast, actual = f"forecast {further}", f"actual {further}"
            close = (runs[forecast] / runs[actual] - 1).abs() <= 0.15
            means[f"{further}: forecast over actual"] = means.pop(forecast) / means.pop(actual)
            means[f"{further}: runs within 15%"] = close.groupby(runs["design"]).mean()
        yield f"{table.capitalize()}: means over runs; any bias is in standard errors", means


def main(study):
    study.report("records", study.collect("records", measure, DESIGNS, ["ssitr"], runs=200), tables)
