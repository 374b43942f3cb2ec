"""Time every public call from R beside the same call from Python.

It needs Rscript on the path, with the R package ssitr installed. Times are the least CPU seconds
of a few runs on one thread. Memory is the most that a call allocates in Python and R together.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table

SIZES, N_COLUMNS = (700, 7000, 70_000), 20
CALLS = {
    "ssitr, no resamples": (
        "ssitr(y ~ a | ., two, n_resamples = 0, seed = 1, n_jobs = 1)",
        "ssitr.fit('y ~ a | .', two, n_resamples=0, rng=1, n_jobs=1)",
    ),
    "ssitr": (
        "fit <- ssitr(y ~ a | ., two, seed = 1, n_jobs = 1)",
        "(fit := ssitr.fit('y ~ a | .', two, rng=1, n_jobs=1))",
    ),
    "ssitr, then summary": (
        "summary(ssitr(y ~ a | ., two, seed = 1, n_jobs = 1))",
        "str(ssitr.fit('y ~ a | .', two, rng=1, n_jobs=1).summary())",
    ),
    "predict": ("predict(fit, two)", "fit.predict(two)"),
    "confint": ("confint(fit)", "fit.conf_int()"),
    "tidy": ("tidy(fit)", "(fit.params, fit.bse, fit.pvalues)"),
    "diagnostics": ("diagnostics(fit)", "fit.diagnostics()"),
    "vcov": ("vcov(fit)", "fit.cov_params()"),
    "value, once computed": ("value(fit)", "fit.value()"),
    "summary, once computed": ("summary(fit)", "str(fit.summary())"),
    "ssitr_compare": ("ssitr_compare(fit, fit)", "str(ssitr.compare(fit, fit))"),
    "ssitr_evaluate": (
        "ssitr_evaluate(y ~ a | ., two, 'a', seed = 1, n_jobs = 1)",
        "ssitr.evaluate('y ~ a | .', two, 'a', rng=1, n_jobs=1)",
    ),
    "ssitr_fuse": (
        "fusion <- ssitr_fuse(y ~ a | ., many, seed = 1, n_jobs = 1)",
        "(fusion := ssitr.fuse('y ~ a | .', many, rng=1, n_jobs=1))",
    ),
    "predict, fusion": ("predict(fusion, many)", "fusion.predict(many)"),
    "ssitr_tree, depth 1": (
        "tree <- ssitr_tree(y ~ a | ., many, depth = 1, seed = 1, n_jobs = 1)",
        "(tree := ssitr.fit_tree('y ~ a | .', many, depth=1, rng=1, n_jobs=1))",
    ),
    "predict, tree": ("predict(tree, many)", "tree.predict(many)"),
    "ssitr_policy_tree, depth 1": (
        "ssitr_policy_tree(X, rewards, depth = 1, n_jobs = 1)",
        "ssitr.policy_tree(X, rewards, depth=1, n_jobs=1)",
    ),
    "ssitr_calibrate": ("ssitr_calibrate(X, target)", "ssitr.calibrate(X, target)"),
    "ssitr_save, ssitr_load": (
        "ssitr_load(ssitr_save(fit, 'fit.json'))",
        "(fit.save('fit.json'), ssitr.load('fit.json'))",
    ),
}

# Both calls run in turn in R's process, so that they meet the same machine.
_SCRIPT = """
library(ssitr)
read <- function(name, names) {
  values <- readBin(name, "double", file.size(name) / 8)
  as.data.frame(matrix(values, ncol = length(names), byrow = TRUE, dimnames = list(NULL, names)))
}
job <- jsonlite::read_json("job.json", simplifyVector = TRUE)
two <- read("two", job$names)
many <- read("many", job$names)
X <- as.matrix(two[-(1:2)])
rewards <- X[, 1:4]
target <- rep(0.05, ncol(X))
reticulate::py_run_string("
import numpy as np, pandas as pd, ssitr
names = r.job['names']
read = lambda name: pd.DataFrame(np.fromfile(name).reshape(-1, len(names)), columns=names)
two, many = read('two'), read('many')
X = two.iloc[:, 2:]
rewards, target = X.iloc[:, :4], [0.05] * X.shape[1]
")
cpu <- function(call) sum(system.time(call, gcFirst = FALSE)[1:2])
tracing <- reticulate::import("tracemalloc")
megabytes <- function(call) {
  before <- gc(reset = TRUE)["Vcells", "used"]
  tracing$start()
  on.exit(tracing$stop())
  force(call)
  (8 * (gc()["Vcells", "max used"] - before) + tracing$get_traced_memory()[[2]]) / 1e6
}
for (pair in job$calls) {
  in_python <- function() reticulate::py_run_string(pair[2])
  in_r <- function() eval(str2lang(pair[1]), globalenv())
  times <- NULL
  while (NROW(times) < 2 || (NROW(times) < 6 && sum(times) < 3)) {
    times <- rbind(times, c(cpu(in_python()), cpu(in_r())))
  }
  cat(apply(times, 2, min), megabytes(in_r()), "\\n")
}
"""


def _frames(rows, columns):
    """Two arms with two sevenths of the rows labeled, and eight arms with all rows labeled."""
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((rows, columns)), rng.standard_normal(rows)
    a, arm = rng.integers(2, size=rows), rng.integers(8, size=rows)
    y = np.where(np.arange(rows) < rows * 2 / 7, a * (X[:, 0] - X[:, 1]) + noise, np.nan)
    return np.column_stack([y, a, X]), np.column_stack([arm % 2 * X[:, 0] + noise, arm, X])


def measure(rows, columns):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, values in zip(("two", "many"), _frames(rows, columns), strict=True):
            values.tofile(folder / file)
        names = ["y", "a", *(f"x{at}" for at in range(columns))]
        (folder / "job.json").write_text(json.dumps({"names": names, "calls": CALLS}))
        (folder / "bridge.R").write_text(_SCRIPT)
        env = {"RETICULATE_PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}
        env["OPENBLAS_NUM_THREADS"] = "1"
        output = subprocess.check_output(["Rscript", "bridge.R"], cwd=folder, env=os.environ | env)
    return np.loadtxt(output.splitlines())


def main():
    table = {name: {} for name in CALLS}
    for rows in SIZES:
        for name, (python, r, megabytes) in zip(CALLS, measure(rows, N_COLUMNS), strict=True):
            table[name][f"{rows:,} rows"] = f"{r:.3f} s ({r - python:+.3f}), {megabytes:.1f} MB"
    print_table("Calls from R, with the seconds over the same call from Python", table)
