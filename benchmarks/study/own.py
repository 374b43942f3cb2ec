"""Regret on the paper's designs and ours, with 200 labeled and 500 unlabeled rows.

Where the cache holds the runs of version 0.2.0, they are shown too. To make them, put a folder
that holds only that version's package first on the path::

    PYTHONPATH=FOLDER:. python -P -m benchmarks.study own --build 0.2.0 --cache CACHE
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.study.regret import by_design, excess, regret
from benchmarks.study.runner import fit
from ssitr.datasets import two_arm

RELEASE, POOLED = "0.2.0", "Q, N = 5,000"
PAPERS = [f"{prefix}{k}" for prefix in ("S", "strong S", "O") for k in range(1, 7)]
DESIGNS = [*PAPERS, "P1", "P2", "K", "W", "Q", "R", "MQ", "MR"]


@cache
def population(name):
    design = two_arm(name)
    x = design.covariates(np.random.default_rng(0).random((2**16, design.n_covariates)))
    return pd.DataFrame(x, columns=design.columns), design.effect(x)


def measure(name, method, rng):
    design = two_arm("Q" if name == POOLED else name)
    data = design.sample(200, 5000 if name == POOLED else 500, rng)
    rule = fit(method, design.formula, data, rng, propensity=design.propensity)
    if name == POOLED:
        alone = fit(method, design.formula, data.dropna(), rng, propensity=design.propensity)
        return [{"pool": design.regret(rule.params), "no pool": design.regret(alone.params)}]
    test, effect = population(name)
    error = np.sum((rule.params / np.linalg.norm(rule.params) - design.params) ** 2)
    return [{"regret": regret(rule.predict(test), effect), "squared error": error}]


def tables(records):
    if "regret" in records:
        regrets = by_design(records, "regret")
        yield "Regret over a coin's", pd.concat([regrets, regrets.mean().to_frame("Mean").T])
        yield "RMSE of the coefficients", np.sqrt(by_design(records, "squared error"))
        if RELEASE in regrets:
            yield f"Excess of regret over {RELEASE}'s on the same runs", excess(records, RELEASE)
    if "pool" in records:
        means = records.groupby("method", sort=False)[["no pool", "pool"]].mean()
        means["ratio"] = means["no pool"] / means["pool"]
        yield f"{POOLED}: regret against the best linear rule", means


def main(study):
    arguments = "own", measure, [*DESIGNS, POOLED], ["fit"], 100
    records = study.collect(*arguments)
    if study.build == RELEASE:
        study.report(f"own-{RELEASE}", records, tables)
        return
    released = replace(study, build=RELEASE, methods=None, cached_only=True).collect(*arguments)
    study.report(
        "own", pd.concat([records, released.assign(method=RELEASE)], ignore_index=True), tables
    )
