"""The table of values, and the rows of it that a rule must beat."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from ssitr.errors import SsitrError, listing
from ssitr.evaluation.value import Values
from ssitr.options import check_alpha

RANDOM = "random"


def value_frame(values: Values, labels: Sequence[object], alpha: float = 0.05) -> pd.DataFrame:
    """Return the frame of `value()`, whose last rows give each of `labels` to all."""
    value, gain = values.value_limits(check_alpha(alpha)), values.gain_limits(alpha)
    numbers = (values.value, values.se, *value, values.gain, values.gain_se, *gain)
    names = ("value", "se", "lower", "upper", "gain", "gain_se", "gain_lower", "gain_upper")
    columns = dict(zip(names, numbers, strict=True))
    rows = ["rule", "observed", *(f"all {label}" for label in labels)]
    return pd.DataFrame(columns, rows + [RANDOM] * values.random)


def rivals(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a rule must beat: each arm, or under a budget the first and random."""
    return frame.iloc[[2, -1]] if RANDOM in frame.index else frame.iloc[2:]


def beats_every_arm(frame: pd.DataFrame) -> bool:
    """Say whether a `value_frame` shows a gain over each of its `rivals`."""
    return bool((rivals(frame)["gain_lower"] > 0).all())


def second_outcome(known: Collection[str], outcome: Any) -> str:
    """Return the name of another outcome that a result was valued by, or refuse it."""
    if not isinstance(outcome, str) or outcome not in known:
        remedy = f"Choose from {listing(known)}." if known else "Fit again with `harm` or `cause`."
        raise SsitrError(f"This result has no second outcome {outcome!r}. {remedy}")
    return outcome
