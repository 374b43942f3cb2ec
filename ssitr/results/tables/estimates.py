"""The table of some estimates with their intervals."""

from collections.abc import Sequence

import pandas as pd

from ssitr.evaluation.reports.contrasts import Estimates
from ssitr.options import check_alpha


def estimate_frame(
    found: Estimates, index: pd.Index | Sequence[str], alpha: float, name: str = "effect"
) -> pd.DataFrame:
    """Return the estimates under `name`, then ``se, lower, upper, pvalue``."""
    lower, upper = found.limits(check_alpha(alpha))
    columns = {"se": found.se, "lower": lower, "upper": upper, "pvalue": found.p_values}
    return pd.DataFrame({name: found.estimate} | columns, index)
