"""Regret on the designs of Cui et al. (2023), beside grf's causal survival forest."""

from benchmarks.study import peers
from benchmarks.study.regret import OURS, score_effects, score_ssitr, tables
from ssitr.datasets import CensoredDesign

TARGETS = {"rmst": "RMST", "survival": "survival.probability"}
DESIGNS = {
    f"{estimand}, n = {n}/type {scenario}": (CensoredDesign(scenario, estimand), n)
    for estimand in TARGETS
    for n in (500, 2000)
    for scenario in (1, 2, 3, 4)
}


def measure(name, method, rng):
    design, n = DESIGNS[name]
    data, test = design.sample(n, rng), design.sample(4000, rng).filter(regex=r"^x\d")
    effect = design.effect(test)
    if method != "grf":
        return [score_ssitr(method, design.formula, data, test, effect, rng, **design.options)]
    target = f"target = '{TARGETS[design.estimand]}', horizon = {design.options['horizon']}"
    call = f"causal_survival_forest(X, time, a, event, {target}, num.threads = 1)"
    return [score_effects(peers.grf(call, data, test), effect)]


def main(study):
    records = study.collect("censored", measure, DESIGNS, [*OURS, "grf"], runs=10)
    study.report("censored", records, tables)
