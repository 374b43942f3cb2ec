"""What needs a process of its own: start-up, peak memory at scale, and the use of two cores."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import ssitr
from benchmarks.markdown import print_table
from benchmarks.speed.peers import time_python

_CORE_CASES = [
    ("K", 200, 500, "corrected"),
    ("K", 5000, 12_500, "supervised"),
    ("K", 20_000, 50_000, "pooled"),
    ("K", 40_000, 100_000, "corrected"),
    ("Q", 20_000, 10_000_000, "corrected"),
    ("O3", 200_000, 500_000, "corrected"),
]
_QUICK_START = """
import ssitr
data = ssitr.datasets.two_arm("K").sample(400, 1000, rng=0)
ssitr.fit("y ~ a | x1 + x2 + x3", data, propensity=0.5, rng=0)
"""
_AT_SCALE = """
import resource, sys, time
import numpy as np, pandas as pd, ssitr
n, pool, p = map(int, sys.argv[1:])
rng = np.random.default_rng(7)
def frame(rows):
    return pd.DataFrame(rng.standard_normal((p, rows)).T, copy=False).add_prefix("x")
data, unlabeled = frame(n).assign(a=rng.integers(2, size=n)), frame(pool)
data["y"] = data.x0 + data.a * (data.x0 - data.x1 + data.x2 * data.x3) + rng.normal(size=n)
def report():
    print(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
started = time.process_time()
res = ssitr.fit("y ~ a | .", data, unlabeled=unlabeled, rng=0, n_jobs=1)
report()
res.summary()
report()
"""


def _run(code, *arguments, **environment):
    """Return the CPU seconds of a new Python process, and what it printed."""
    env = os.environ | {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"} | environment
    before = sum(os.times()[2:4])
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], env=env)
    return sum(os.times()[2:4]) - before, output


def start_up():
    def least(code):
        return min(_run(code)[0] for _ in range(4))

    ours, imported = least(_QUICK_START), least("import statsmodels.formula.api")
    allowed = imported + time_python(lambda: exec(_QUICK_START), warm=True).seconds
    with tempfile.TemporaryDirectory() as empty:
        first = _run(_QUICK_START, NUMBA_CACHE_DIR=empty)[0]
    rows = {
        "`import ssitr`": least("import ssitr"),
        "`import ssitr` and the quick start's fit": ours,
        "`import statsmodels.formula.api`, plus that fit": allowed,
        "The first such process after installing, which compiles": first,
    }
    print_table("Start-up", {name: {"Seconds": seconds} for name, seconds in rows.items()})


def scale():
    rows = {}
    for n, pool, p in [(2000, 1_000_000, 6), (20_000, 10_000_000, 20)]:
        fit, fit_peak, both, peak = map(float, _run(_AT_SCALE, n, pool, p)[1].split())
        rows[f"n = {n:,}, N = {pool:,}, {p} covariates"] = {
            "Input, GB": (n + pool) * p * 8 / 1e9,
            "`fit`, s": fit,
            "Peak, GB": fit_peak,
            "With `summary`, s": both,
            "Peak then, GB": peak,
        }
    print_table("At scale", rows)


def _analysis(name, n, pool, method):
    design = ssitr.datasets.two_arm(name)
    data = design.sample(n, pool, rng=7)
    return lambda n_jobs: ssitr.fit(design.formula, data, method=method, rng=0, n_jobs=n_jobs)


def cores():
    """Compare wall-clock times, which mean something only on an idle machine."""
    rows = {}
    for name, n, pool, method in _CORE_CASES:
        analyse, seconds = _analysis(name, n, pool, method), {1: [], 2: []}
        for n_jobs in (1, 2) * 3:
            started = time.perf_counter()
            res = analyse(n_jobs)
            fitted = time.perf_counter()
            res.summary()
            seconds[n_jobs].append((fitted - started, time.perf_counter() - fitted))
        one, two = (np.min(times, axis=0) for times in seconds.values())
        rows[f"{name}, {method}, n = {n:,}, N = {pool:,}"] = {
            "`fit` on one core, s": one[0],
            "`fit`, gain from two": one[0] / two[0],
            "`summary` on one core, s": one[1],
            "`summary`, gain from two": one[1] / two[1],
        }
    print_table("Two cores", rows)
