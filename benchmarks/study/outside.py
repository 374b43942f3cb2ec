"""Regret on published designs (A), semi-synthetic data (B) and plasmodes (C), beside the peers."""

from benchmarks.study import outside_designs, peers
from benchmarks.study.regret import OURS, score_effects, score_ssitr, tables
from benchmarks.study.runner import PEERS


def measure(name, method, rng):
    draw = outside_designs.draw(name, rng)
    data, test, known = draw.data, draw.test, draw.propensity
    if method not in PEERS:
        options = {"propensity": known, "cost": draw.cost or None}
        return [score_ssitr(method, draw.formula, data, test, draw.effect, rng, **options)]
    if method == "grf":
        call = f"causal_forest(X, y, a, W.hat = {known or 'NULL'}, num.threads = 1)"
        effect = peers.grf(call, data, test)
    else:
        effect = peers.r_learner(method, data[test.columns], data["a"], data["y"], test, known)
    return [score_effects(effect - draw.cost, draw.effect)]


def main(study):
    records = study.collect("outside", measure, outside_designs.DESIGNS, OURS + PEERS, runs=30)
    study.report("outside", records, tables)
