"""Measure each speed target beside its peer. A peer that passes its time limit is stopped."""

import os
import subprocess
import sys
import tempfile
import time

import joblib
import numpy as np
import pandas as pd

import ssitr
from benchmarks.markdown import markdown
from benchmarks.speed import calls, linear, trees
from benchmarks.speed.common import ROOT, censored, formula, trial, write_report
from benchmarks.speed.peers import ONE_THREAD, time_python, time_r

OPTIONS = {"rng": 0, "n_jobs": 1}
QUIET_LOAD = 1.3
"""The greatest load, this process included, at which a second core counts as free."""

_AT_SCALE = """
import resource, time, ssitr
from benchmarks.speed.common import formula, trial
surrogates, data, pool = {surrogates!r}, trial(20_000, 20), trial(10_000_000, 20, seed=8)
for name in ["y"] if surrogates else ["y", "a", "s"]:
    del pool[name]
for call in {calls!r}:
    started = time.process_time()
    exec(call)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(time.process_time() - started, peak / pool.memory_usage().sum())
"""
_FIT = "rule = ssitr.fit(formula(20), data, unlabeled=pool, surrogates=surrogates, rng=0, n_jobs=1)"


def _row(target, ours, met, peer=""):
    verdict = "" if met is None else "yes" if met else "no"
    return {"Target": target, "ssitr": ours, "Peer": peer, "Met": verdict}


def _versus(ours, name, theirs, times):
    ratio, target = theirs.seconds / ours.seconds, f"{times} times {name}"
    if np.isnan(ratio):
        return _row(target, f"{ours} s", None, theirs.note)
    peer = f"{theirs} s, {'over ' * bool(theirs.note)}{ratio:.0f} times"
    return _row(
        target, f"{ours} s", None if theirs.note and ratio < times else ratio >= times, peer
    )


def _run(code, **environment):
    """Return the CPU seconds of a new Python process, and what it printed."""
    env, before = ONE_THREAD | {"PYTHONPATH": str(ROOT)} | environment, sum(os.times()[2:4])
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([sys.executable, "-c", code], env=env, cwd=folder)
    return sum(os.times()[2:4]) - before, output


def forests():
    data = censored(trial(2000, 10))
    inputs = {"X": data.filter(regex="^x")} | dict(data[["y", "a", "time", "event"]].items())
    found = time_python(lambda: ssitr.effects(formula(10), data, **OPTIONS).summary(), warm=True)
    call = """{forest <- causal_forest(X, c(y), c(a), num.threads = 1)
        list(average_treatment_effect(forest), test_calibration(forest))}"""
    theirs = time_r("grf", call, inputs)
    yield "`effects` and `summary`, 2,000 × 10", _versus(found, "`causal_forest`", theirs, 20)
    timed, options = formula(10, "Surv(time, event)"), OPTIONS | {"horizon": 1.5}
    ours = time_python(lambda: ssitr.fit(timed, data, **options).summary(), warm=True)
    call = "causal_survival_forest(X, c(time), c(a), c(event), horizon = 1.5, num.threads = 1)"
    row = _versus(ours, "`causal_survival_forest`", time_r("grf", call, inputs), 15)
    yield "Censored `fit` and `summary`, 2,000 × 10", row


def intervals():
    design = ssitr.datasets.two_arm("K")
    for n, times in [(200, 30), (2000, 100)]:
        data = design.sample(n, n * 5 // 2, rng=7)
        ours = linear.with_intervals(design, data)
        theirs = linear.kernel_smoothed(design, data, limit=1.5 * times * ours.seconds + 3)
        yield f"`fit` and `conf_int`, n = {n:,}", _versus(ours, "DTRKernSmooth", theirs, times)
    data = trial(4000, 800)
    ours = time_python(lambda: ssitr.fit(formula(800), data, **OPTIONS).conf_int())
    yield "`fit` and `conf_int`, 4,000 × 800", _row("25 s", f"{ours} s", ours.seconds < 25)


def hillstrom():
    data = pd.read_csv(ROOT.parent / "shared" / "data" / "hillstrom.csv")
    X = data[["recency", "history", "mens", "womens", "newbie", "zip", "channel"]]
    terms = "visit ~ email | " + " + ".join(X)
    ours = time_python(lambda: ssitr.fit_tree(terms, data, **OPTIONS).summary(), warm=True)
    inputs = {"X": pd.get_dummies(X), "y": data["visit"], "arm": data["email"].factorize()[0]}
    forest = "grf::multi_arm_causal_forest(X, c(y), factor(arm), num.threads = 1)"
    call = f"policy_tree(X, double_robust_scores({forest}), depth = 2)"
    theirs = time_r("policytree", call, inputs, limit=12 * ours.seconds)
    yield "`fit_tree` and `summary`, hillstrom", _versus(ours, "grf with policytree", theirs, 10)


def scale():
    for surrogates, later in [(None, ["summary()", "save('rule.json')"]), ("s", [])]:
        code = _AT_SCALE.format(surrogates=surrogates, calls=[_FIT, *(f"rule.{c}" for c in later)])
        first = "`fit`, n = 20,000, N = 10,000,000, p = 20" + ", a surrogate" * bool(surrogates)
        names = [first, *(f"Then `{call.split('(')[0]}`" for call in later)]
        for name, line in zip(names, _run(code)[1].splitlines(), strict=True):
            seconds, peak = map(float, line.split())
            ours, met = f"{seconds:.3g} s, peak of {peak:.2f} inputs", seconds < 30 and peak < 3
            yield name, _row("30 s, 3 inputs", ours, met) if name == first else _row("", ours, None)


def tenfold():
    """Calls that take under 10 ms or 1 MB at the greater size are too small to compare."""
    small, large = calls.from_python(2000, 10), calls.from_python(20_000, 10)
    counted = (large > [0.01, 1]) & [["policy_tree" not in name] for name in calls.CALLS]
    for name, ratios in zip(("Time", "Memory"), (counted * large / small).T, strict=True):
        worst = np.argsort(-ratios)[: max((ratios > 12).sum(), 1)]
        ours = "; ".join(f"{list(calls.CALLS)[at]}: {ratios[at]:.1f}" for at in worst)
        row = _row("at most 12 times", ours, ratios.max() <= 12)
        yield f"{name} from 2,000 to 20,000 rows, worst calls", row


def exact_trees():
    cases = {
        "2,000 × 10, depth 2, `min_leaf=20`": ((2000, 10, 4), None, 2, 20),
        "binary, 10,000 × 30, depth 2": ((10_000, 30, 2), (0.1, 0.9), 2, 1),
        "binary, 10,000 × 30, depth 3": ((10_000, 30, 2), (0.1, 0.9), 3, 1),
    }
    for name, (shape, shares, *settings) in cases.items():
        problem = *trees.generate(*shape, signal=0, shares=shares), *settings
        ssitr.policy_tree(*problem)
        ours, theirs = trees.time_ssitr(*problem), trees.PEERS["fastpolicytree"](*problem)
        yield f"Exact tree on noise, {name}", _versus(ours, "fastpolicytree", theirs, 10)


def _analyse(n_rows, n_jobs, repeats=1):
    """Return the least elapsed time of a fit with its intervals and value, and those numbers."""
    data, times = trial(n_rows, 20), []
    for _ in range(repeats):
        started, rule = time.perf_counter(), ssitr.fit(formula(20), data, rng=0, n_jobs=n_jobs)
        numbers = np.append(rule.conf_int(), rule.values().value)
        times.append(time.perf_counter() - started)
    return min(times), numbers


def cores():
    """Two processes that share nothing show the most that this machine's second core can give."""
    from distributed import Client

    row = _row("1.6 times one", f"not measured, at a load of {os.getloadavg()[0]:.1f}", None)
    if os.getloadavg()[0] < QUIET_LOAD:
        one, two = (_analyse(100_000, n_jobs, 3)[0] for n_jobs in (1, 2))
        apart = joblib.Parallel(2)(joblib.delayed(_analyse)(100_000, 1, 3) for _ in range(2))
        most = f"two separate processes, {sum(one / each for each, _ in apart):.2f} times"
        row = _row("1.6 times one", f"{one / two:.2f} times", one / two >= 1.6, most)
    yield "Two cores: `fit` and `value`, 100,000 × 20", row
    alone = _analyse(1000, 1)[1]
    with Client(n_workers=2, dashboard_address=None), joblib.parallel_config("dask"):
        same = np.array_equal(alone, _analyse(1000, None)[1])
    yield "Dask, two workers", _row("identical numbers", "identical" if same else "differ", same)


def first_calls():
    start = "import ssitr; data = ssitr.datasets.two_arm('K').sample(400, 1000, rng=0); ssitr."
    for call in (
        "fit('y ~ a | x1 + x2 + x3', data, rng=0, n_jobs=1)",
        "policy_tree(data[['x1', 'x2']], data[['x3', 'x4']], n_jobs=1)",
        "fit_tree('y ~ a | x1 + x2 + x3', data, rng=0, n_jobs=1)",
    ):
        with tempfile.TemporaryDirectory() as empty:
            seconds = _run(start + call, NUMBA_CACHE_DIR=empty)[0]
        name = f"The first `{call.split('(')[0]}`, with importing and compiling"
        yield name, _row("15 s", f"{seconds:.3g} s", seconds < 15)


PARTS = [forests, intervals, hillstrom, scale, tenfold, exact_trees, cores, first_calls]


def main():
    rows = {name: row for part in PARTS for name, row in part()}
    write_report("speed", "targets", markdown("Targets", rows))
