"""Time every public call, with its peak memory, at a small, a usual and a tenfold size."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import ssitr
from benchmarks.markdown import print_table
from benchmarks.speed.peers import time_python
from ssitr.design.build import build_design

SIZES = (200, 2000, 20_000)
LINEAR, ARMS = ssitr.datasets.two_arm("K"), ssitr.datasets.many_arm("F1")
OPTIONS = {"rng": 0, "n_jobs": 1}


def _calls(n, folder):
    """Yield each call's name, a function that prepares its argument, and the call."""
    two = LINEAR.sample(n, n * 5 // 2, rng=7)
    many = pd.concat([ARMS.sample(rng=seed) for seed in range(12)]).sample(n, random_state=7)
    X = two[LINEAR.columns].to_numpy()
    rewards = np.random.default_rng(7).normal(size=(len(X), 4)) + np.sign(X[:, :4])

    def linear(**options):
        return ssitr.fit(LINEAR.formula, two, **OPTIONS | options)

    def tree(_=None):
        return ssitr.fit_tree(ARMS.formula, many, **OPTIONS)

    def point():
        return linear(n_resamples=0)

    rule, path = linear(), folder / "rule.json"
    yield "design matrix", dict, lambda _: build_design(LINEAR.formula, two)
    yield "`fit`, no resamples", dict, lambda _: point()
    yield "`fit`", dict, lambda _: linear()
    yield "`fit`, pooled", dict, lambda _: linear(method="pooled")
    yield "`fit`, supervised", dict, lambda _: linear(method="supervised")
    yield "`conf_int`", dict, lambda _: rule.conf_int()
    yield "`value`", point, lambda res: res.value()
    yield "`summary`, first call", linear, lambda res: str(res.summary())
    yield "`diagnostics`", point, lambda res: res.diagnostics()
    yield "`objective`", dict, lambda _: rule.objective(rule.params)
    yield "`predict`", dict, lambda _: rule.predict(two)
    yield "`recommend`", dict, lambda _: rule.recommend(two)
    yield "`compare`, after `summary`", rule.summary, lambda _: str(ssitr.compare(rule, rule))
    yield "`save`, after `summary`", rule.summary, lambda _: rule.save(path)
    yield "`load`", dict, lambda _: ssitr.load(path)
    yield "`evaluate`", dict, lambda _: ssitr.evaluate(LINEAR.formula, two, "a", **OPTIONS)
    yield "`calibrate`", dict, lambda _: ssitr.calibrate(X, X.mean(axis=0) + 0.05)
    yield "`fuse`", dict, lambda _: ssitr.fuse(ARMS.formula, many, **OPTIONS)
    yield "`fit_tree`", dict, tree
    yield "`fit_tree`'s `summary`", tree, lambda res: str(res.summary())
    yield "`policy_tree`", dict, lambda _: ssitr.policy_tree(X, rewards, n_jobs=1)


def _measure(prepare, call):
    """Return the least CPU seconds of up to three calls, and the MB that one allocates."""
    argument = prepare()
    tracemalloc.start()
    call(argument)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    times = []
    while len(times) < 3 and sum(times) < 1:
        argument, started = prepare(), time.process_time()
        call(argument)
        times.append(time.process_time() - started)
    return min(times), megabytes


def every_call():
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for _, prepare, call in _calls(SIZES[0], Path(folder)):
            call(prepare())
        for n in SIZES:
            for name, prepare, call in _calls(n, Path(folder)):
                found.setdefault(name, []).append(_measure(prepare, call))
    rows = {
        name: {f"n = {n:,}": f"{s:.2g} s, {mb:.1f} MB" for n, (s, mb) in zip(SIZES, m, strict=True)}
        | {"Last step: time, memory": "×{:.1f}, ×{:.1f}".format(*np.divide(m[2], m[1]))}
        for name, m in found.items()
    }
    print_table("Every call", rows)


def prediction():
    rule = ssitr.fit(LINEAR.formula, LINEAR.sample(rng=7), n_resamples=0)
    new = LINEAR.sample(0, 1_000_000, rng=7)
    matrix, predict = (time_python(lambda f=f: f(new)) for f in (rule.spec.matrix, rule.predict))
    row = {"`predict`, s": predict.seconds, "Design matrix, s": matrix.seconds}
    print_table("Prediction", {"1,000,000 rows": row | {"Ratio": predict.seconds / matrix.seconds}})


def main():
    every_call()
    prediction()
