"""The table of some estimates with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.evaluation.reports.contrasts import Estimates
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
