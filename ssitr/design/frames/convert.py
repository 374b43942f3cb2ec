"""Frames of any library as pandas frames."""

from typing import Any

import narwhals as nw
import pandas as pd

from ssitr.design.frames.r_session import native
from ssitr.errors import SsitrError


def as_frame(data: Any, argument_name: str) -> pd.DataFrame:
    """Return `data` as a pandas frame, sharing its memory where possible.

    Parameters
    ----------
    data : DataFrame
        From pandas, from R through rpy2, or from any library that narwhals reads.
    argument_name : str
        What to call it in an error.

    Examples
    --------
    >>> as_frame(pd.DataFrame({"age": [61, 47]}), "data").shape
    (2, 1)
    """
    data = native(data)
    if isinstance(data, pd.DataFrame):
        return data
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        remedy = "Build one with pandas.DataFrame(...), or read a file with pandas.read_csv(...)."
        if isinstance(data, pd.Series | dict):
            remedy = (
                "For one row, pass pandas.DataFrame([row]); for columns, pandas.DataFrame(...)."
            )
        raise SsitrError(
            f"`{argument_name}` must be a data frame (pandas, polars or pyarrow) with named "
            f"columns, not a {type(data).__name__}. {remedy}"
        )
    return pd.DataFrame({name: _column(frame[name]) for name in frame.columns}, copy=False)


def _column(series: Any) -> Any:
    """Convert through numpy, since polars needs pyarrow to convert to pandas itself."""
    if isinstance(series.dtype, nw.Enum):
        return pd.Categorical(series.to_numpy(), list(series.dtype.categories))
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return series.to_native().to_pandas().array
    if series.dtype.is_numeric() or series.dtype in (nw.String, nw.Datetime):
        return series.to_numpy()
    return pd.Series(series.to_list(), dtype=object)
