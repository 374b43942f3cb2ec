"""Coverage of effects, and the level and power of their tests, on random designs.

Each seed names three designs: any, one with a constant effect, and one with a weak effect.
``--designs weak --methods effects grf`` compares power with grf's ``test_calibration``.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.study import peers
from benchmarks.study.coverage import design_of
from benchmarks.study.intervals import ROUNDING
from benchmarks.study.runner import fit
from ssitr.evaluation.reports.ranking import rank_weights

ALPHA, N_PATIENTS = 0.05, 1024


def measure(name, method, rng, features=()):
    design = design_of(name, features)
    data = design.sample(rng)
    if method == "grf":
        tests, covered = {"heterogeneity": _calibration_test(design, data)}, {}
    else:
        found = fit("effects", design.formula, data, rng, **design.options)
        ranking, subgroups = found.ranking(), found.by("I(x1 > 0)")
        tests = {
            "heterogeneity": found.heterogeneity().pvalue,
            "AUTOC": ranking.autoc["pvalue"],
            "Qini": ranking.qini["pvalue"],
            "interaction": subgroups["interaction_pvalue"].iloc[0],
        }
        covered = {} if "-" in name else _coverage(design, data, found, subgroups)
    rate = "False rejections" if np.ptp(design.effect) < ROUNDING else design.traits.size
    rows = [(rate, test, p_value < ALPHA) for test, p_value in tests.items()]
    rows += [("Coverage", kind, share) for kind, share in covered.items()]
    return [{"rate": rate, "kind": kind, "share": float(share)} for rate, kind, share in rows]


def _coverage(design, data, found, subgroups):
    population, effect = design.population, design.effect
    covered = {
        "average": _covers(found.average(), effect.mean()),
        "patient": _covers(found.predict(population[:N_PATIENTS]), effect[:N_PATIENTS]),
    }
    if not design.traits.missing:
        x = np.column_stack([np.ones(len(effect)), population[["x1", "x2"]]])
        covered["subgroup"] = _covers(subgroups, pd.Series(effect).groupby(x[:, 1] > 0).mean())
        covered["projection"] = _covers(found.projection("x1 + x2"), np.linalg.lstsq(x, effect)[0])
        covered["Qini"] = _covers(found.ranking().qini, _true_qini(design, data, found))
    return covered


def _covers(table, truth):
    lower, upper, truth = map(np.asarray, (table["lower"], table["upper"], truth))
    return np.mean((lower <= truth) & (truth <= upper))


def _true_qini(design, data, found):
    """Return the Qini coefficient of the true effects of the ranked rows, in their ranks."""
    ranked, positions = found.analysis.ranked, [rows.positions for rows in found.baseline.blocks]
    effect = design.effect_of(data.iloc[np.concatenate(positions)[ranked.rows]])
    priority, weights = np.diff(ranked.predicted)[:, 0], ranked.scores.label_weights
    folds = (ranked.folds == fold for fold in np.unique(ranked.folds))
    return sum(weights[f] * rank_weights(priority[f], weights[f])[3] @ effect[f] for f in folds)


def _calibration_test(design, data):
    known = {"propensity": "W.hat", "cluster": "clusters", "weights": "sample.weights"}
    given = "".join(f", {known[name]} = {value}" for name, value in design.options.items())
    call = f"test_calibration(causal_forest(X, y, a, num.threads = 1{given}))[2, 4]"
    return float(peers.grf(call, data.dropna(subset="y"), design.population[:1]))


def tables(records):
    titles = {size: f"Power, {size} effects" for size in ("weak", "strong", "constant")}
    for rate, rows in records.groupby("rate"):
        shares = rows.groupby(rows["method"] + ", " + rows["kind"])["share"]
        table = {"%": 100 * shares.mean(), "SE": 100 * shares.sem(), "Runs": shares.size().map(str)}
        yield titles.get(rate, rate), pd.DataFrame(table)


def main(study):
    seeds = range(study.first_seed, study.first_seed + 100)
    names = [f"{seed}{size}" for seed in seeds for size in ("", "-constant", "-weak")]
    features = tuple(sorted(study.features))
    run, part = partial(measure, features=features), "-".join(["effects", *features])
    study.report("effects", study.collect(part, run, names, ["effects"], runs=20), tables)
