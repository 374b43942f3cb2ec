"""Python values in the plain form that decode.R turns into R values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_TYPES = {"boolean": "logical", "integer": "integer", "floating": "double", "empty": "double"}
_TYPES["mixed-integer-float"] = "double"


@dataclass(frozen=True)
class Fit:
    """The parts of a result's R object."""

    parts: Mapping[str, Any]


def encode(value: Any) -> dict[str, Any]:
    """Return a value's plain form. A mapping becomes a named list, and a sequence a vector."""
    if value is None:
        return {"type": "null"}
    if isinstance(value, Fit):
        return encode(value.parts) | {"type": "result"}
    if isinstance(value, Mapping):
        items = [encode(item) for item in value.values()]
        return {"type": "list", "names": _strings(value), "items": items}
    if isinstance(value, pd.DataFrame):
        return _frame(value)
    if isinstance(value, pd.Series):
        return _vector(value) | {"names": _strings(value.index)}
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return _vector(pd.Series(value.ravel("F"))) | {"rows": np.array(value.shape, float)}
    if isinstance(value, str | int | float | np.generic):
        value = [value]
    return _vector(pd.Series(value, dtype=object if isinstance(value, list | tuple) else None))


def _frame(frame: pd.DataFrame) -> dict[str, Any]:
    """A named index becomes columns, and any other but the row numbers becomes the row names."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    items = [_vector(column) for _, column in frame.items()]
    node = {"type": "frame", "names": _strings(frame.columns), "items": items}
    if isinstance(frame.index, pd.RangeIndex):
        return node
    return node | {"row_names": _strings(frame.index)}


def _vector(series: pd.Series) -> dict[str, Any]:
    kind = _TYPES.get(pd.api.types.infer_dtype(series, skipna=True))
    if kind is None:
        codes, levels = pd.factorize(series)
        positions = np.where(codes < 0, np.nan, codes + 1.0)
        return {"type": "character", "values": positions, "levels": _strings(levels)}
    values = series.to_numpy(float, na_value=np.nan, copy=True)
    return {"type": "double" if (np.abs(values) >= 2**31).any() else kind, "values": values}


def _strings(values: Iterable[Any]) -> bytearray:
    return bytearray("".join(f"{value}".replace("\0", "") + "\0" for value in values), "utf-8")
