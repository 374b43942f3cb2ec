"""One cell of the two-arm study: a method on a design, over many simulated data sets."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

import ssitr
from benchmarks.speed.peers import time_r
from ssitr.runtime.parallel import run_tasks

FIRST_SEED = 300_000
PEERS = ("OLS", "DTRKernSmooth")


def clustered(design, n, pool, rng):
    """Sites of ten rows share part of x1, and a shock to the effect as large as the noise."""
    data = design.sample(n, pool, rng)
    site = np.arange(len(data)) // 10
    before = data[design.columns].to_numpy()
    data["x1"] = (data["x1"] + rng.normal(size=len(data))[site]) / np.sqrt(2)
    after = data[design.columns].to_numpy()
    data["y"] += design.baseline(after) - design.baseline(before)
    data["y"] += data["a"] * (design.effect(after) - design.effect(before))
    data["y"] += data["a"] * rng.normal(0, 0.5, len(data))[site]
    return data.assign(site=site), {"cluster": "site"}


def surveyed(design, n, pool, rng):
    """About half of the rows are kept, with a chance that rises with x2."""
    data = design.sample(2 * n, 2 * pool, rng)
    chance = 0.15 + 0.7 * expit(1.5 * data["x2"])
    return data.assign(w=1 / chance)[rng.random(len(data)) < chance], {"weights": "w"}


def plain(design, n, pool, rng):
    return design.sample(n, pool, rng), {}


def labeled_only(design, n, pool, rng):
    return design.sample(n, pool, rng).dropna(), {}


SAMPLING = {"": plain, "labeled only": labeled_only, "clustered": clustered, "surveyed": surveyed}


@dataclass(frozen=True)
class Cell:
    """The first `resampled` runs have intervals; `name` is a design, then any ", sampling"."""

    name: str
    method: str = "corrected"
    n: int = 200
    pool: int = 500
    runs: int = 500
    resampled: int = 0
    n_resamples: int = 0
    valued: bool = False

    @property
    def design(self):
        return ssitr.datasets.two_arm(self.name.partition(", ")[0])

    def data(self, run):
        draw = SAMPLING[self.name.partition(", ")[2]]
        return draw(self.design, self.n, self.pool, np.random.default_rng(FIRST_SEED + run))


def run_cell(cell, n_jobs=None):
    """Return arrays by name, with a row for each run that measured them."""
    if cell.method == "DTRKernSmooth":
        records = [{"params": params} for params in _kernel_smoothed(cell)]
    else:
        task = partial(_least_squares if cell.method == "OLS" else _fit, cell)
        label = f"{cell.name}, {cell.method}"
        records = run_tasks(task, range(cell.runs), n_jobs=n_jobs, label=label, prefer="processes")
    for record in records:
        record["regret"] = cell.design.regret(record["params"])
    names = {name for record in records for name in record}
    return {name: np.array([r[name] for r in records if name in r]) for name in names}


def _fit(cell, run):
    (data, options), design = cell.data(run), cell.design
    res = ssitr.fit(
        design.formula,
        data,
        method=cell.method,
        propensity=design.propensity,
        n_resamples=cell.n_resamples if run < cell.resampled else 0,
        rng=run,
        n_jobs=1,
        **options,
    )
    record = {"params": res.params.to_numpy()}
    if run < cell.resampled:
        record |= {kind: res.conf_int(method=kind).to_numpy() for kind in ("skew", "percentile")}
        record["bse"] = res.bse.to_numpy()
    if cell.valued:
        value, truth = res.value(), design.value(res.params)
        record["value_covered"] = value.loc["rule", "lower"] <= truth <= value.loc["rule", "upper"]
        record["claims"] = value["gain_lower"].to_numpy()[1:] > 0
        record["identified"] = res.identified
    return record


def _least_squares(cell, run):
    """One linear model for each arm, whose contrast has an intercept only if the rule has."""
    data, design = cell.data(run)[0].dropna(), cell.design
    x = np.column_stack([np.ones(len(data)), data[design.columns]])
    contrast = x[:, not design.intercept :] * data[["a"]].to_numpy()
    params = np.linalg.lstsq(np.hstack([x, contrast]), data["y"])[0][x.shape[1] :]
    return {"params": params / np.linalg.norm(params)}


def _kernel_smoothed(cell):
    """Fit DTRKernSmooth with its defaults; there are no rows where R lacks it."""
    design, columns = cell.design, ["run", "y", "a", *cell.design.columns]
    rows = [cell.data(run)[0].dropna().assign(run=run)[columns] for run in range(cell.runs)]
    call = f"""sapply(split.data.frame(rows, rows[, 1]), function(d) tail(DTR.KernSmooth(
        d[, -(1:3)], d[, 2], d[, 3], intercept = {str(design.intercept).upper()},
        prob = {design.propensity or "NULL"})$beta_smooth, {len(design.params)}))"""
    found = time_r("DTRKernSmooth", call, {"rows": np.vstack(rows)}, report="result", at_least=1e-3)
    params = np.reshape([] if found.value is None else found.value, (-1, len(design.params)))
    return params / np.linalg.norm(params, axis=1, keepdims=True)


def measures(cell, found):
    """Return the study's statistics of one cell, by coefficient where they have one."""
    result = {"regret": found["regret"].mean()}
    if cell.valued:
        result["value_coverage"] = found["value_covered"].mean()
        result["identified"] = found["identified"].mean()
        result["claims"] = found["claims"].mean(axis=0)
        result["any_claim"] = found["claims"].any(axis=1).mean()
    if cell.design.params is None:
        return result
    truth = cell.design.params.to_numpy()
    errors = found["params"] - truth
    rmse = np.sqrt((errors**2).mean(axis=0))
    result |= {"bias": errors.mean(axis=0), "se": errors.std(axis=0, ddof=1), "rmse": rmse}
    if cell.resampled:
        for kind in ("skew", "percentile"):
            lower, upper = np.moveaxis(found[kind], 2, 0)
            result[kind] = ((lower <= truth) & (truth <= upper)).mean(axis=0)
        result["width"] = np.ptp(found["skew"], axis=2).mean(axis=0) / (3.92 * rmse)
        result["sd"] = found["bse"].mean(axis=0)
    return result
