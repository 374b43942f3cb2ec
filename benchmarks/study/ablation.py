"""Each mechanism on the whole benchmark: with it, without it, and with its constant tripled.

The benchmark is the outside designs, the layouts of studies and the random designs. Every variant
gets the same draws, so each difference is paired. Intervals are judged by their coverage, their
width, and the interval score: the width plus 40 times the distance by which the truth is missed.
"""

import copy
import hashlib
import pickle
import pkgutil
import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.study import coverage, layouts, outside, outside_designs
from benchmarks.study.mechanisms import MECHANISMS
from ssitr.models.builtin.regression import regress

AS_IT_IS = "as it is"
N_RANDOM, LARGEST_RANDOM = 60, 20_000


@contextmanager
def replaced(path, value):
    """Replace an object under ssitr, also in every module that has imported it by name."""
    owner, _, name = f"ssitr.{path}".rpartition(".")
    owner = pkgutil.resolve_name(owner)
    old, modules = (
        getattr(owner, name),
        [m for k, m in sys.modules.items() if k.startswith("ssitr")],
    )
    with ExitStack() as stack:
        for each in {owner, *(m for m in modules if getattr(m, name, None) is old)}:
            stack.enter_context(patch.object(each, name, value))
        yield


def variants():
    yield AS_IT_IS, "models.builtin.regression.regress", None
    for name, (path, without) in MECHANISMS.items():
        if without is not None:
            yield f"{name}: without", path, without
        if isinstance(constant := pkgutil.resolve_name(f"ssitr.{path}"), int | float):
            yield f"{name}: tripled", path, 3 * constant


def remembering():
    """Return `regress` with a memory, since most variants leave the regressions as they are."""
    known = {}

    def remembered(*arguments, **options):
        key = hashlib.sha1(pickle.dumps((arguments, options))).digest()
        if key not in known:
            known[key] = regress(*arguments, **options)
        return known[key]

    return remembered


def on_design(name, rng):
    part, _, design = name.partition(":")
    if part == "layout":
        return layouts.measure(design, "fit", rng, n_repeats=1)
    if part == "random":
        with replaced("scores.folds.MOST_REPEATS", 1):
            return coverage.measure(design, "fit", rng, resamples=100)
    methods = ("fit", "fit_tree", "effects")
    found = (outside.measure(design, method, copy.deepcopy(rng))[0] for method in methods)
    return [{"kind": method} | row for method, row in zip(methods, found, strict=True)]


def measure(name, method, rng):
    rows, remembered = [], remembering()
    for variant, path, value in variants():
        with ExitStack() as stack:
            if value is None or not path.startswith("models.builtin"):
                stack.enter_context(replaced("models.builtin.regression.regress", remembered))
            if value is not None:
                stack.enter_context(replaced(path, value))
            rows += [row | {"variant": variant} for row in on_design(name, copy.deepcopy(rng))]
    return rows


def losses(records):
    """Return each run's losses; an interval's are relative to its mean width as ssitr is."""
    rows = records[records["kind"].isin(["effect", "value", "gain", "coefficient"])].copy()
    width, truth = rows["upper"] - rows["lower"], rows["truth"]
    missed = np.maximum(rows["lower"] - truth, truth - rows["upper"]).clip(lower=0)
    cells = [rows["design"], rows["kind"]]
    unit = width.where(rows["variant"] == AS_IT_IS).groupby(cells).transform("mean")
    rows = rows.assign(cover=missed < 1e-9, width=width / unit, score=(width + 40 * missed) / unit)
    rows, run = rows[unit > 1e-9], ["variant", "design", "seed"]
    rows["part"] = np.where(rows["kind"] == "coefficient", "coefficients", "means")
    intervals = rows.groupby([*run, "part"])[["cover", "width", "score"]].mean().unstack()
    intervals.columns = [f"{part}: {name}" for name, part in intervals.columns]
    regrets = records.pivot_table("regret", run, "kind").add_prefix("regret: ")
    return 100 * pd.concat([regrets, intervals.sort_index(axis=1)], axis=1)


def tables(records):
    found = losses(records)
    own, table = found.loc[AS_IT_IS], {}
    table[AS_IT_IS] = own.mean().map("{:.1f}".format)
    for variant in records["variant"].unique()[1:]:
        change = found.loc[variant] - own
        table[variant] = change.mean().map("{:+.2f}".format) + change.sem().map(" ({:.2f})".format)
    yield "Losses × 100, and each variant's change in them with its SE", pd.DataFrame(table).T


def main(study):
    random = (str(study.first_seed + k) for k in range(N_RANDOM))
    traits = {name: coverage.design_of(name).traits for name in random}
    designs = [
        *(f"outside:{name}" for name in outside_designs.DESIGNS),
        *(f"layout:{name}" for name in layouts.CELLS),
        *(f"random:{k}" for k, t in traits.items() if t.n * t.p * (1 + t.pool) <= LARGEST_RANDOM),
    ]
    study.report("ablation", study.collect("ablation", measure, designs, ["fit"], runs=3), tables)
