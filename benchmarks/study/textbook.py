"""The analysis that a textbook gives each study design: its effects against the first arm."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats


def textbook(design, data):
    """Return each effect with its SE and limits, from the complete labeled rows."""
    options = design.options
    rows = data.dropna().reset_index(drop=True)
    weights = rows[options["weights"]] if "weights" in options else pd.Series(1.0, rows.index)
    units = rows[options["cluster"]] if "cluster" in options else rows.index.to_series()
    analyse = kaplan_meier if "horizon" in options else least_squares
    estimate, se = analyse(design, rows, weights, units)
    reach = stats.t.ppf(0.975, units.nunique() - 1) * se
    return pd.DataFrame({"estimate": estimate, "se": se}).assign(
        lower=estimate - reach, upper=estimate + reach
    )


def least_squares(design, rows, weights, units):
    """Weighted least squares on the arm and all covariates, with clustered errors."""
    terms = filter(None, ["C(a)", design.formula.partition("|")[2], design.options.get("adjust")])
    fitted = smf.wls(f"y ~ {' + '.join(terms)}", rows, weights=weights).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(units)[0]}
    )
    names = [f"C(a)[T.{arm}]" for arm in range(1, design.traits.arms)]
    return fitted.params[names].to_numpy(), fitted.bse[names].to_numpy()


def kaplan_meier(design, rows, weights, units):
    """Differences of weighted Kaplan-Meier restricted means, with their influence functions."""
    means, influence = [], np.zeros((design.traits.arms, len(rows)))
    for arm, own in rows.groupby("a"):
        mean, influence[arm, own.index] = restricted_mean(
            own["time"].to_numpy(),
            own["event"].to_numpy(bool),
            weights[own.index].to_numpy(),
            design.options["horizon"],
        )
        means.append(mean)
    totals = pd.DataFrame((influence[1:] - influence[0]).T).groupby(units).sum()
    return np.array(means[1:]) - means[0], np.sqrt(len(totals) * totals.var()).to_numpy()


def restricted_mean(time, event, weights, horizon):
    order = np.argsort(time)
    time, event, weights = (
        time[order].clip(max=horizon),
        (event & (time <= horizon))[order],
        weights[order],
    )
    at_risk = weights[::-1].cumsum()[::-1]
    hazard = event * weights / at_risk
    areas = np.cumprod(1 - hazard) * np.diff(time, append=horizon)
    later = areas[::-1].cumsum()[::-1] / at_risk
    influence = weights * (np.cumsum(later * hazard) - event * later)
    return time[0] + areas.sum(), influence[np.argsort(order)]
