"""Read an array or a frame as a matrix of finite numbers."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.design.frames.columns import NUMBERS
from ssitr.design.frames.convert import as_frame
from ssitr.design.frames.r_session import native
from ssitr.errors import SsitrError

_NUMERIC_KINDS = "biuf"


def frame_or_none(table: Any, role: str) -> pd.DataFrame | None:
    """Return any frame or series as a pandas frame, and None for an array or a list."""
    table = native(table)
    if isinstance(table, np.ndarray):
        return None
    if not isinstance(table, pd.DataFrame | pd.Series):
        table = nw.from_native(table, pass_through=True, allow_series=True)
        table = table.to_frame() if isinstance(table, nw.Series) else table
        if not isinstance(table, nw.DataFrame | nw.LazyFrame):
            return None
        table = as_frame(table, role)
    frame = pd.DataFrame(table, copy=False)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise SsitrError(f"{role} has more than one column named {name!r}. Rename or drop one.")
    return frame


def finite_matrix(table: Any, role: str) -> Floats:
    """Return a pandas frame or an array as floats, or name the first column that is unfit."""
    if not isinstance(table, pd.DataFrame):
        table = _as_matrix(table, role)
        if table.dtype.kind in _NUMERIC_KINDS and np.isfinite(table).all():
            return np.asarray(table, np.float64)
        table = pd.DataFrame(table)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in _NUMERIC_KINDS:
            _require_numbers(table.iloc[:, position], role)
            table = table.where(table.notna(), np.nan) if dtype == np.dtype(object) else table
    values: Floats = table.to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        unfit = (~np.isfinite(values)).sum(axis=0)
        position = np.flatnonzero(unfit)[0]
        raise SsitrError(
            f"Column {table.columns.tolist()[position]!r} of {role} is missing or infinite in "
            f"{unfit[position]} of {len(values)} rows. Drop those rows or fill in the values."
        )
    return values


def _as_matrix(table: Any, role: str) -> Any:
    try:
        matrix = np.asarray(native(table))
    except ValueError as error:
        raise SsitrError(f"The rows of {role} differ in length. Give each every column.") from error
    if matrix.ndim not in (1, 2):
        raise SsitrError(f"{role} has shape {matrix.shape}. Pass a 2-D array or a data frame.")
    if np.ma.is_masked(table):
        matrix = np.where(table.mask, np.nan, matrix)
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _require_numbers(column: pd.Series, role: str) -> None:
    present = column.dropna()
    if pd.api.types.infer_dtype(present.to_numpy()) in NUMBERS or present.empty:
        return
    words = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
    raise SsitrError(
        f"Column {column.name!r} of {role} is not numeric: it holds "
        f"{(words if len(words) else present).iloc[0]!r}. Convert it to numbers; "
        "pandas.get_dummies turns a category into 0/1 columns."
    )
