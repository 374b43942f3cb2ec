"""The two-arm simulation study, as the Markdown tables of docs/accuracy.md."""

import pickle
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.linalg import norm

import ssitr
from benchmarks.markdown import print_table
from benchmarks.study.runs import PEERS, Cell, measures, run_cell

STRESS = ["skewed", "skewed convex", "heavy tails", "binary", "flat boundary", "30 covariates"]
SAMPLED = ["S1, clustered", "Q, clustered", "S1, surveyed", "Q, surveyed"]
CORE = [name for name in ssitr.datasets.two_arm_names() if name not in [*STRESS, "Z"]]
ROBUST = [name for name in CORE if name[0] in "OPM"]
PAPERS = ("supervised", "weighted", "pooled")

# Table 1 of Li, Peng and Zhou, at N = 500: bias, SE, mean SD and coverage of each coefficient.
TABLE_1 = {
    "supervised": (
        [0.000, 0.013, -0.009, -0.001, -0.006, -0.004],
        [0.051, 0.049, 0.047, 0.049, 0.061, 0.115],
        [0.048, 0.046, 0.047, 0.049, 0.060, 0.111],
        [97.5, 96.4, 97.1, 97.1, 96.8, 92.7],
    ),
    "weighted": (
        [0.004, 0.016, -0.006, 0.006, -0.006, 0.010],
        [0.028, 0.024, 0.029, 0.028, 0.033, 0.037],
        [0.029, 0.026, 0.029, 0.029, 0.032, 0.037],
        [97.5, 95.8, 96.7, 98.2, 99.0, 97.7],
    ),
    "pooled": (
        [0.003, 0.014, -0.004, 0.005, -0.007, 0.012],
        [0.015, 0.013, 0.019, 0.015, 0.018, 0.033],
        [0.019, 0.018, 0.023, 0.019, 0.023, 0.036],
        [99.2, 94.8, 95.5, 99.2, 99.5, 95.4],
    ),
}


@dataclass(frozen=True)
class Study:
    """Runs cells on demand; with a `cache` folder, an interrupted study resumes."""

    cache: Path | None = None
    n_jobs: int | None = None
    full: bool = False

    def __call__(self, name, method="corrected", n=200, pool=None):
        cell = self.cell(name, method, n, n * 5 // 2 if pool is None else pool)
        path = self.cache and self.cache / f"{'-'.join(map(str, astuple(cell)))}.pickle"
        if path and path.exists():
            return measures(cell, pickle.loads(path.read_bytes()))
        found = run_cell(cell, self.n_jobs)
        if not found:
            return {"regret": np.nan, "rmse": np.nan}
        if path:
            path.write_bytes(pickle.dumps(found))
        return measures(cell, found)

    def cell(self, name, method, n, pool):
        """The costliest cells get fewer runs and resamples, unless the study is `full`."""
        if method in PEERS or pool != n * 5 // 2 or name.endswith("labeled only"):
            return Cell(name, method, n, pool)
        if n == 20_000:
            return Cell(name, method, n, pool, runs=500 if self.full else 20)
        if method == "corrected" or self.full:
            return Cell(name, method, n, pool, 500, 500, 500, method == "corrected" and n == 200)
        if n == 200:
            return Cell(name, method, n, pool, 500, 500, 100)
        runs = 100 if method == "supervised" else 200
        return Cell(name, method, n, pool, runs, runs, 50)


def coverage(study, n=200):
    def row(name):
        found = study(name, n=n)
        return {
            "Mean coverage": 100 * found["skew"].mean(),
            "Worst": 100 * found["skew"].min(),
            "Worst, percentile": 100 * found["percentile"].min(),
            "Widest": f"{found['width'].max():.2f}",
        } | ({"Value covered": 100 * found["value_coverage"]} if n == 200 else {})

    names = CORE + (STRESS + SAMPLED if n == 200 else STRESS[:-1])
    print_table(f"Coverage of the default at n = {n:,}", {name: row(name) for name in names}, ".1f")


def large_coverage(study):
    coverage(study, 2000)


def no_effect(study):
    found = study("Z")
    rates = dict(zip(("observed care", "all 0", "all 1"), found["claims"], strict=True))
    row = {f"Gain over {name}": 100 * rate for name, rate in rates.items()}
    row |= {"Any of them": 100 * found["any_claim"], "Rule identified": 100 * found["identified"]}
    row["Value covered"] = 100 * found["value_coverage"]
    print_table("With no effect", {"Z": row}, ".1f")


def regret(study):
    def with_over_without(name, pool):
        without = study(f"{name}, labeled only", pool=pool)
        return study(name, pool=pool)["regret"] / without["regret"]

    def row(name):
        ours, (ols, kernel) = study(name)["regret"], (study(name, p)["regret"] for p in PEERS)
        pools = {f"Pool of {pool:,}": with_over_without(name, pool) for pool in (500, 5000)}
        row = {"Corrected": ours, "OLS": ols, "DTRKernSmooth": kernel}
        return row | {"÷ OLS": ours / ols, "÷ DTRKernSmooth": ours / kernel} | pools

    table = {name: row(name) for name in CORE + STRESS}
    table["Geometric mean"] = np.exp(np.log(pd.DataFrame(table)[CORE]).mean(axis=1))
    print_table("Regret", table, "#.3g")


def methods(study):
    def row(name, method):
        found, first = study(name, method), study(name, "supervised")
        return {
            "Bias": norm(found["bias"]),
            "SE": norm(found["se"]),
            "Mean SD": norm(found["sd"]),
            "RMSE": norm(found["rmse"]),
            "Efficiency": f"{(norm(first['rmse']) / norm(found['rmse'])) ** 2:.1f}",
            "Regret": f"{found['regret']:.2g}",
            "Coverage": f"{100 * found['skew'].mean():.1f}",
            "Widest": f"{found['width'].max():.2f}",
        }

    rows = {f"{n}, {m}": row(n, m) for n in CORE for m in ("corrected", *PAPERS)}
    print_table("The four methods", rows, ".3f")


def large_methods(study):
    rows = {name: {m: 100 * study(name, m, 2000)["skew"].mean() for m in PAPERS} for name in CORE}
    print_table("Mean coverage of the paper's methods at n = 2,000", rows, ".1f")


def paper(study):
    rows = {}
    for method in ("corrected", *PAPERS):
        found = study("S1", method)
        ours = found["bias"], found["se"], found["sd"], 100 * found["skew"]
        for at, statistic in enumerate(("bias", "SE", "mean SD", "coverage")):
            digits = ".1f" if statistic == "coverage" else ".3f"
            cells = [f"{value:{digits}}" for value in ours[at]]
            if method in TABLE_1:
                pairs = zip(cells, TABLE_1[method][at], strict=True)
                cells = [f"{cell} ({value:{digits}})" for cell, value in pairs]
            rows[f"{method}, {statistic}"] = {f"x{j}": cell for j, cell in enumerate(cells, 1)}
    print_table("S1 beside the paper's Table 1", rows)


def consistency(study):
    def change(name, method):
        small, large = study(name, method), study(name, method, 20_000)
        noise = norm(large["se"]) / np.sqrt(study.cell(name, method, 20_000, 50_000).runs)
        return f"{norm(small['bias']):.3f} → {norm(large['bias']):.3f} ({noise:.3f})"

    rows = {name: {m: change(name, m) for m in ("corrected", *PAPERS)} for name in ROBUST}
    print_table("Bias from n = 200 to n = 20,000", rows)


PARTS = {
    part.__name__: part
    for part in (
        no_effect,
        regret,
        coverage,
        large_coverage,
        paper,
        methods,
        large_methods,
        consistency,
    )
}
