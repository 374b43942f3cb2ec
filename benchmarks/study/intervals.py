"""A fit's intervals and verdicts beside their truths, and their coverage over runs."""

import numpy as np

LIMITS = ["estimate", "se", "lower", "upper"]
ROUNDING = 1e-9


def coefficient_rows(result, params):
    """Return the coefficients, whose true `params` may be on any scale."""
    if params is None:
        return []
    truth = result.rescale(params.reindex(result.params.index, fill_value=0))[params.index]
    table = result.conf_int().set_axis(LIMITS[2:], axis=1)
    table = table.assign(estimate=result.params, se=result.bse).reindex(params.index)
    return _rows("coefficient", table, truth)


def value_rows(result, truth):
    """Return the rule's value and its gains, whose `truth` is that of the returned rule."""
    table = result.value()
    table = table.set_axis(table.index.map(str))
    value = table.loc[["rule"], ["value", "se", "lower", "upper"]].set_axis(LIMITS, axis=1)
    gains = table.drop("rule")[["gain", "gain_se", "gain_lower", "gain_upper"]]
    gains = gains.set_axis(LIMITS, axis=1)
    return _rows("value", value, truth) + _rows("gain", gains, truth["rule"] - truth)


def _rows(kind, table, truth):
    table = table.assign(kind=kind, term=table.index, truth=truth.loc[table.index])
    return table.to_dict("records")


def by_term(records):
    """Summarise each interval over the runs of its design and method.

    A missing interval does not cover. A gain is `exact` where it and its interval are zero,
    because the rule is the arm that it is compared with.
    """
    rows = records[records["kind"] != "verdict"]
    estimate, se, lower, upper, truth = (rows[c].astype(float) for c in [*LIMITS, "truth"])
    error, width = estimate - truth, upper - lower
    covered = (lower - ROUNDING <= truth) & (truth <= upper + ROUNDING)
    exact = covered & (width < ROUNDING)
    reach = np.maximum(upper - estimate, estimate - lower) / se.where(se > ROUNDING)
    rows = rows.assign(miss=error, square=error**2, width=width, covered=covered, reach=reach)
    rows = rows.assign(se=se, inexact=covered.astype(float).mask(exact), above=lower > ROUNDING)
    terms = rows.groupby(["method", "design", "kind", "term"], sort=False).agg(
        runs=("seed", "size"),
        coverage=("covered", "mean"),
        inexact=("inexact", "mean"),
        above=("above", "mean"),
        bias=("miss", "mean"),
        sd=("miss", "std"),
        se=("se", "mean"),
        rmse=("square", lambda squares: np.sqrt(squares.mean())),
        width=("width", "mean"),
        reach=("reach", "max"),
    )
    terms["ratio"] = terms["width"] / (3.92 * terms["rmse"].where(terms["rmse"] > ROUNDING))
    return terms.reset_index()


def flat(table):
    """Join the levels of a table's index into labels."""
    return table.set_axis([", ".join(map(str, key)) for key in table.index])
