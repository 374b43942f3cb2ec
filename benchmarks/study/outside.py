"""Regret on published designs (A), semi-synthetic data (B) and plasmodes (C), beside the peers."""

import numpy as np
import pandas as pd

from benchmarks.study import outside_designs, peers
from benchmarks.study.regret import OURS, beside, by_design, by_family, fit, regret, score_effects
from benchmarks.study.runner import PEERS


def measure(name, method, rng):
    draw = outside_designs.draw(name, rng)
    data, test, known = draw.data, draw.test, draw.propensity
    if method in ("fit", "fit_tree"):
        rule = fit(method, draw.formula, data, rng, propensity=known, cost=draw.cost or None)
        return [{"regret": regret(rule.predict(test), draw.effect)}]
    if method == "effects":
        effect = fit(method, draw.formula, data, rng, propensity=known).predict(test)["effect"]
    elif method == "grf":
        call = f"causal_forest(X, y, a, W.hat = {known or 'NULL'}, num.threads = 1)"
        effect = peers.grf(call, data, test)
    else:
        effect = peers.r_learner(method, data[test.columns], data["a"], data["y"], test, known)
    return [score_effects(effect - draw.cost, draw.effect)]


def tables(records):
    regrets, methods = by_design(records, "regret"), set(records["method"])
    yield "Regret over a coin's, by design", regrets
    if "rmse" in records:
        yield "The effect's RMSE, by design", by_design(records, "rmse")
    yield "Regret over a coin's, by family", by_family(regrets)
    if "grf" in methods:
        ours, theirs = beside(records, "rmse", "grf")
        ratios = np.exp(by_family(np.log(ours / theirs)))
        yield "The effect's RMSE over grf's on the same runs, as a geometric mean", ratios
    if "ridge" in methods:
        excess = np.subtract(*beside(records, "regret", "ridge")).drop(columns="ridge")
        worst = pd.DataFrame({"Excess": excess.max(), "Design": excess.idxmax()})
        yield "The worst excess of regret over ridge's, on the same runs", worst


def main(study):
    records = study.collect("outside", measure, outside_designs.DESIGNS, OURS + PEERS, runs=30)
    study.report("outside", records, tables)
