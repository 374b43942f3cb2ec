"""Regret and the error of estimated effects, for ssitr and its peers on the same draws."""

import numpy as np
import pandas as pd

from benchmarks.study.runner import fit

OURS = ("fit", "fit_tree", "effects")


def regret(arms, effect):
    """Regret against the best unrestricted rule, over that of a coin."""
    wrong = np.asarray(arms, int) != (effect > 0)
    return 2 * np.abs(effect) @ wrong / np.abs(effect).sum()


def score_effects(estimate, effect):
    estimate = np.asarray(estimate)
    rmse = np.sqrt(np.mean((estimate - effect) ** 2))
    return {"regret": regret(estimate > 0, effect), "rmse": rmse}


def score_ssitr(method, formula, data, test, effect, rng, cost=None, **options):
    """Score one of `OURS`, where `effect` is that of the `test` rows less any cost."""
    if method == "effects":
        estimate = fit(method, formula, data, rng, **options).predict(test)["effect"]
        return score_effects(estimate - (cost or 0), effect)
    rule = fit(method, formula, data, rng, cost=cost, **options)
    return {"regret": regret(rule.predict(test), effect)}


def by_design(records, column):
    return records.pivot_table(column, "design", "method", sort=False)


def beside(records, column, peer):
    """Return the means by design of each method and of `peer`, over the runs that both have."""
    theirs = records.loc[records["method"] == peer, ["design", "seed", column]]
    both = records.dropna(subset=column).merge(theirs, on=["design", "seed"], suffixes=("", "_"))
    return by_design(both, column), by_design(both, f"{column}_")


def tables(records):
    regrets = by_design(records, "regret")
    yield "Regret over a coin's, by design", regrets
    if "rmse" in records:
        yield "The effect's RMSE, by design", by_design(records, "rmse")
    yield "Regret over a coin's, by family", by_family(regrets)
    if "grf" in regrets:
        ours, theirs = map(by_family, beside(records, "regret", "grf"))
        yield "Mean regret over grf's on the same runs", ours / theirs
        ours, theirs = beside(records, "rmse", "grf")
        ratios = np.exp(by_family(np.log(ours / theirs)))
        yield "The effect's RMSE over grf's on the same runs, as a geometric mean", ratios
    for peer in regrets.columns.difference(OURS):
        yield f"Regret less {peer}'s on the same runs, with its SE", paired(records, peer)
    if "ridge" in regrets:
        yield "Excess of regret over ridge's on the same runs", excess(records, "ridge")


def paired(records, peer):
    """The designs are fixed, so the standard error is that of the runs within them."""
    runs = records.pivot_table("regret", ["design", "seed"], "method").dropna(subset=peer)
    gaps = runs[runs.columns.intersection(OURS)].sub(runs[peer], axis=0)
    by_run = gaps.groupby(lambda key: (key[0].split("/")[0], key[1])).mean()
    families = by_run.groupby(lambda key: key[0])
    return (families.mean().map("{:+.3f}".format) + families.sem().map(" ({:.3f})".format)).T


def excess(records, peer):
    table = np.subtract(*beside(records, "regret", peer)).drop(columns=peer)
    return pd.DataFrame({"Mean": table.mean(), "Worst": table.max(), "Design": table.idxmax()})


def by_family(table):
    """Average a table of designs over each family, which is the part of a name before "/"."""
    means = table.groupby(lambda name: name.split("/")[0]).mean()
    return pd.concat([means, table.mean().to_frame("All").T]).T
