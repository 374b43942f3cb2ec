"""Budgets, `max_terms` and points: the gain that they keep, and their intervals' coverage.

Covariates are independent and standard normal, as is the noise, in a trial with equal arms. The
best budgeted linear rule is known, since each effect rises along one index. The best budgeted
tree is found on the true effects, by a grid of its own.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from benchmarks.study.intervals import by_term, coefficient_rows, flat, value_rows
from benchmarks.study.runner import fit

SLOPES = np.array([0.8, 0.6])
TEST_ROWS = 2**15
EFFECTS = {
    "linear": lambda index: 0.5 + index,
    "bent": lambda index: np.exp(index / 2) - 0.5,
    "weak": lambda index: 0.2 + 0.5 * index,
    "selection": lambda index: 0.5 * index,
}
DESIGNS = {  # The effect, rows, covariates and options
    "budget 0.2, linear": ("linear", 2000, 5, {"budget": 0.2}),
    "budget 0.2, bent": ("bent", 2000, 5, {"budget": 0.2}),
    "budget 0.5, SD 0.5": ("weak", 2000, 5, {"budget": 0.5}),
    "2 terms of 200": ("selection", 1000, 200, {"max_terms": 2}),
    "3 terms of 20": ("selection", 1000, 20, {"max_terms": 3}),
}


def draw(effect, x, rng):
    n, x = len(x), pd.DataFrame(x, columns=[f"x{k + 1}" for k in range(x.shape[1])])
    a, benefit = rng.integers(2, size=n), EFFECTS[effect](x[["x1", "x2"]].to_numpy() @ SLOPES)
    return x.assign(a=a, y=x["x3"] + a * benefit + rng.normal(size=n)), benefit


@cache
def population(effect, p):
    rng = np.random.default_rng(0)
    return draw(effect, ndtri(qmc.Sobol(p, seed=0).random(TEST_ROWS)), rng)


@cache
def best_tree_gain(effect, budget):
    """Split one covariate, then treat the top of the other on each side, within the budget."""
    grid = ndtri((np.arange(400) + 0.5) / 400)
    benefit, best = EFFECTS[effect](np.add.outer(SLOPES[0] * grid, SLOPES[1] * grid)), 0
    for cells, cut in product((benefit, benefit.T), range(1, 400)):
        low, high = (np.r_[0, side.sum(axis=0)[::-1].cumsum()] for side in np.split(cells, [cut]))
        room = ((budget * cells.size - cut * np.arange(401)) // (400 - cut)).astype(int)
        gains = low + np.maximum.accumulate(high)[room.clip(0, 400)]
        best = max(best, gains[room >= 0].max() / cells.size)
    return best


def true_values(result, test, benefit):
    treats = result.predict(test).to_numpy()
    values = {"rule": np.mean(treats * benefit), "observed": benefit.mean() / 2, "all 0": 0}
    return pd.Series(values | {"all 1": benefit.mean(), "random": treats.mean() * benefit.mean()})


def true_params(result, budget):
    """Return the best rule on the terms that were kept."""
    slopes = pd.Series(SLOPES, ["x1", "x2"]).reindex(result.params.index[1:], fill_value=0)
    slopes = slopes[result.bse.notna()]
    cutoff = 0 if budget is None else np.linalg.norm(slopes) * ndtri(1 - budget)
    params = pd.concat([pd.Series({"Intercept": -cutoff}), slopes])
    return params / np.linalg.norm(params)


def measure(name, method, rng):
    effect, n, p, options = DESIGNS[name]
    if method == "fit_tree" and "max_terms" in options:
        return []
    (data, _), (test, benefit) = draw(effect, rng.normal(size=(n, p)), rng), population(effect, p)
    formula, budget = "y ~ a | " + " + ".join(data.columns[:p]), options.get("budget")
    result = fit(method, formula, data, rng, 200, propensity=0.5, **options)
    truth = true_values(result, test, benefit)
    best = np.sort(benefit.clip(min=0))[round(TEST_ROWS * (1 - (budget or 1))) :].sum() / TEST_ROWS
    best = best_tree_gain(effect, budget) if method == "fit_tree" else best
    verdict = {"kind": "verdict", "Share of the best gain": truth["rule"] / best}
    rows = value_rows(result, truth)
    if budget:
        verdict["Over budget"] = float(result.predict(data).mean() > budget)
    else:
        verdict["Found both"] = float(result.params[["x1", "x2"]].all())
    if method != "fit_tree":
        for row in coefficient_rows(result, true_params(result, budget)):
            rows.append(row if row["truth"] or row["term"] == "Intercept" else row | {"term": "0"})
        points = true_values(result.points(), test, benefit)
        verdict["The same in points"] = points["rule"] / best
        rows += [r | {"kind": f"points' {r['kind']}"} for r in value_rows(result.points(), points)]
    return [*rows, verdict]


def tables(records):
    verdicts = records[records["kind"] == "verdict"].dropna(axis=1, how="all")
    means = verdicts.groupby(["design", "method"], sort=False).mean(numeric_only=True)
    yield "Means over runs", flat(means.drop(columns="seed"))
    terms = by_term(records).groupby(["design", "method", "kind"], sort=False)["coverage"]
    yield "Coverage (%)", flat(100 * terms.agg(["mean", "min"]))


def main(study):
    records = study.collect("bedside", measure, DESIGNS, ["fit", "fit_tree"], runs=100)
    study.report("bedside", records, tables)
