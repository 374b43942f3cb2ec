"""Regret and the error of estimated effects, for ssitr and its peers on the same draws."""

import numpy as np
import pandas as pd

import ssitr

OURS = ("fit", "fit_tree", "effects")


def fit(method, formula, data, rng, **options):
    """Call the entry point of that name, for a point estimate."""
    resamples = {"n_resamples": 0} if method == "fit" else {}
    return getattr(ssitr, method)(formula, data, rng=rng, n_jobs=1, **resamples, **options)


def regret(arms, effect):
    """Regret against the best unrestricted rule, over that of a coin."""
    wrong = np.asarray(arms, int) != (effect > 0)
    return 2 * np.abs(effect) @ wrong / np.abs(effect).sum()


def score_effects(estimate, effect):
    estimate = np.asarray(estimate)
    rmse = np.sqrt(np.mean((estimate - effect) ** 2))
    return {"regret": regret(estimate > 0, effect), "rmse": rmse}


def by_design(records, column):
    return records.pivot_table(column, "design", "method", sort=False)


def beside(records, column, peer):
    """Return the means by design of each method and of `peer`, over the runs that both have."""
    theirs = records.loc[records["method"] == peer, ["design", "seed", column]]
    both = records.dropna(subset=column).merge(theirs, on=["design", "seed"], suffixes=("", "_"))
    return by_design(both, column), by_design(both, f"{column}_")


def by_family(table):
    """Average a table of designs over each family, which is the part of a name before "/"."""
    means = table.groupby(lambda name: name.split("/")[0]).mean()
    return pd.concat([means, table.mean().to_frame("All").T]).T
