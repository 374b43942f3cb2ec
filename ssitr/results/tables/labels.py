"""The forecast of what further labels would buy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ssitr.design.rows.account import RowAccount
from ssitr.errors import SsitrError
from ssitr.evaluation.reports.labels import chance_of_showing, forecast_errors
from ssitr.evaluation.value import Values
from ssitr.options import whole_number
from ssitr.results.tables.value import rivals, value_frame

_MOST_LABELS = 10**12


def label_plan(
    values: Values, labels: Sequence[object], account: RowAccount, further: Any, alpha: float
) -> pd.DataFrame:
    """Return the frame of `plan_labels()`."""
    counts = np.ravel(np.array(further, object))
    counts = np.array([whole_number(count, "further", 0, _MOST_LABELS) for count in counts], int)
    if values.removable is None:
        raise SsitrError("This result was saved by an earlier ssitr. Fit again to plan labels.")
    frame = rivals(value_frame(values, labels, alpha).assign(removable=values.removable))
    frame = frame[frame["gain_se"] > 0].sort_values("gain", kind="stable")
    if frame.empty:
        raise SsitrError(
            "The rule is the same as every alternative, so there is no gain to forecast. That "
            "happens with one group of arms, a constant outcome, or a budget that goes unused."
        )
    gain, se, removable = frame[["gain", "gain_se", "removable"]].to_numpy().T
    n, total = account.labeled, account.labeled + account.unlabeled
    errors = forecast_errors(se, removable, n, total, counts.astype(float))
    columns = {
        "labels": n + counts,
        "against": frame.index[0],
        "gain": gain[0],
        "gain_se": errors[:, 0],
        "chance": chance_of_showing(gain, se, errors, alpha).min(axis=1),
    }
    return pd.DataFrame(columns, pd.Index(counts, name="further"))
