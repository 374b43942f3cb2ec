"""The error and coverage of patients' effects, beside a DR-learner on LightGBM.

A design's name ends with its number of rows, as in ``--designs "xor-1000$"``.
"""

import numpy as np
import pandas as pd

from benchmarks.study.effect_designs import DESIGNS, FURTHER, STANDARD
from benchmarks.study.runner import fit

SIZES, N_PATIENTS, N_FOLDS, PEER = (1000, 30_000), 5000, 3, "boosting"


def boosted(x, y, objective="l2"):
    """Return LightGBM's prediction function, stopped early on every fifth row."""
    import lightgbm

    if len(y) < N_FOLDS:
        return lambda new: np.full(len(new), y.sum() / max(len(y), 1))
    held = np.arange(len(y)) % 5 == 0
    settings = {"objective": objective, "learning_rate": 0.05, "num_leaves": 8}
    return lightgbm.train(
        settings | {"num_threads": 1, "verbose": -1, "force_col_wise": True},
        lightgbm.Dataset(x[~held], y[~held]),
        num_boost_round=1000,
        valid_sets=[lightgbm.Dataset(x[held], y[held])],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    ).predict


def dr_learner(x, a, y, propensity):
    """Boost the cross-fitted AIPW scores (Kennedy 2023)."""
    scores, fold = np.empty(len(y)), np.arange(len(y)) % N_FOLDS
    for k in range(N_FOLDS):
        own, rest = fold == k, fold != k
        means = [boosted(x[rest & (a == arm)], y[rest & (a == arm)])(x[own]) for arm in (0, 1)]
        chance = propensity or boosted(x[rest], a[rest], "binary")(x[own]).clip(0.02, 0.98)
        weights = (a[own] - chance) / (chance * (1 - chance))
        scores[own] = means[1] - means[0] + weights * (y[own] - np.choose(a[own], means))
    return boosted(x, scores)


def measure(name, method, rng):
    shape, n = name.split("-")
    design = DESIGNS[shape]
    data, (new, truth) = design.sample(rng, int(n)), design.patients(rng, N_PATIENTS)
    if method == PEER:
        x, a, y = (data[columns].to_numpy() for columns in (new.columns, "a", "y"))
        effect = dr_learner(x, a, y, design.propensity)(new.to_numpy())
        return [{"rmse": np.sqrt(np.mean((effect - truth) ** 2))}]
    formula = f"y ~ a | {' + '.join(new.columns)}"
    found = fit(method, formula, data, rng, propensity=design.propensity).predict(new)
    effect, lower, upper = found[["effect", "lower", "upper"]].to_numpy().T
    return [
        {
            "rmse": np.sqrt(np.mean((effect - truth) ** 2)),
            "coverage": np.mean((lower <= truth) & (truth <= upper)),
            "se": np.sqrt(np.mean((upper - lower) ** 2)) / 3.92,
        }
    ]


def comparison(records):
    """Return each design's mean errors, and their difference on the same draws."""
    paired = records.pivot(index=["design", "seed"], columns="method", values="rmse").dropna()
    means = paired.groupby("design").mean()
    gaps = (paired["effects"] - paired[PEER]).groupby("design")
    own = records[records["method"] == "effects"].groupby("design")
    seconds = records.pivot_table("seconds", "design", "method")
    columns = {
        "RMSE": means["effects"],
        "Boosting's": means[PEER],
        "Ratio": means["effects"] / means[PEER],
        "Difference": gaps.mean(),
        "Its SE": gaps.sem(),
        "Coverage": own["coverage"].mean(),
        "Stated SE over RMSE": own["se"].mean() / own["rmse"].mean(),
        "Time over boosting's": seconds["effects"] / seconds[PEER],
    }
    return pd.DataFrame(columns)


def tables(records):
    table = comparison(records)
    for title, shapes in {"Standard": STANDARD, "Further": FURTHER}.items():
        for n in SIZES:
            rows = table.reindex([f"{shape}-{n}" for shape in shapes]).dropna(how="all")
            if len(rows):
                overall = rows.mean()
                overall["Ratio"] = np.exp(np.log(rows["Ratio"]).mean())
                overall["Its SE"] = np.linalg.norm(rows["Its SE"]) / len(rows)
                rows.loc["Mean (of ratios, geometric)"] = overall
                yield f"{title} designs, n = {n:,}", rows


def main(study):
    names = [f"{shape}-{n}" for n in SIZES for shape in DESIGNS]
    records = study.collect("surfaces", measure, names, ["effects", PEER], runs=20)
    study.report("surfaces", records, tables)
