"""The table of some estimates with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.evaluation.reports.contrasts import Estimates
from ssitr.evaluation.reports.ratios import Ratios
from ssitr.options import check_alpha


def estimate_frame(
    found: Estimates,
    index: pd.Index | Sequence[str],
    alpha: float,
    name: str = "effect",
    greatest: float = np.inf,
) -> pd.DataFrame:
    """Return the estimates under `name`, then ``se, lower, upper, pvalue``.

    A limit exceeds `greatest` in size only as far as its estimate does.
    """
    reach = np.maximum(greatest, np.abs(found.estimate))
    lower, upper = np.clip(found.limits(check_alpha(alpha)), -reach, reach)
    columns = {"se": found.se, "lower": lower, "upper": upper, "pvalue": found.p_values}
    return pd.DataFrame({name: found.estimate} | columns, index)


def named_columns(estimates: Mapping[str, Estimates], alpha: float) -> dict[str, Floats]:
    """Return for each name the columns ``name, name_se, name_lower, name_upper``."""
    columns: dict[str, Floats] = {}
    for name, found in estimates.items():
        names = name, f"{name}_se", f"{name}_lower", f"{name}_upper"
        columns |= zip(names, (found.estimate, found.se, *found.limits(alpha)), strict=True)
    return columns


def ratio_frame(found: Ratios, index: pd.Index, alpha: float, scale: str) -> pd.DataFrame:
    """Return the same columns of a "ratio", an "odds_ratio", or the effect among "compliers"."""
    alpha, columns = check_alpha(alpha), ["effect", "se", "lower", "upper", "pvalue"]
    if scale == "odds_ratio":
        return pd.DataFrame(found.odds_ratio(alpha).T, index, columns)
    frame = pd.DataFrame(found.ratio(alpha, null=float(scale == "ratio")).T, index, columns)
    if scale == "ratio":  # Of two means that are not negative.
        frame["lower"] = frame["lower"].mask(
            (found.means >= 0).all(axis=0) & (frame["lower"] < 0), 0
        )
    return frame
